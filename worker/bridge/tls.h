/*
 * TLS, through OpenSSL, in front of the HTTP library, which is given one end of a socket pair for each client.
 * libmicrohttpd's own TLS carries a WebSocket four bytes at a time in 0.9.75, the version that Debian 12 has.
 */
#pragma once

#include "common/config.h"

#include <sys/socket.h>
#include <uv.h>

struct tls;

/* Takes over the descriptor. */
typedef void tls_accepted(void *owner, int fd, const struct sockaddr *address, socklen_t size);

/* Reads the certificate and the key. On success it owns the listener. */
struct tls *tls_open(uv_loop_t *loop, const struct config *config, int listener, tls_accepted *accepted, void *owner,
                     struct error *err);

/* Sends what it can of the last answers. */
void tls_close(struct tls *tls);
