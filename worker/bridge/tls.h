/*
 * TLS, through OpenSSL. For each client, a tunnel decrypts to one end of a socket pair, and libmicrohttpd serves plain
 * HTTP on the other. libmicrohttpd's own TLS is not used because of a bug in 0.9.75, which Debian 12 has: the
 * response's headers use up the connection's memory pool, so an upgraded connection gets the 8-byte emergency buffer,
 * and a WebSocket is sent in TLS records of 4 bytes. 0.9.77 frees that memory first.
 */
#pragma once

#include "common/config.h"

#include <sys/socket.h>
#include <uv.h>

struct tls;

/* Gets the plain end of a new client's socket pair, which it must close, and the client's real address. */
typedef void tls_accepted(void *owner, int fd, const struct sockaddr *address, socklen_t size);

/* Reads the certificate and the key. On success it owns the listener. */
struct tls *tls_open(uv_loop_t *loop, const struct config *config, int listener, tls_accepted *accepted, void *owner,
                     struct error *err);

/* Sends as much of the last answers as it can without waiting, and closes every tunnel. */
void tls_close(struct tls *tls);
