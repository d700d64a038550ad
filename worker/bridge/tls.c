#include "bridge/tls.h"

#include "bridge/linger.h"
#include "common/mem.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/queue.h>
#include <unistd.h>

#define RECORD_BYTES 16384
#define UNACKNOWLEDGED_MS 60000

struct side {
    uv_poll_t poll;
    int fd, wanted_events;
    int start, end; /* of the bytes that were read from this side, and are not yet written to the other */
    char bytes[RECORD_BYTES];
};

struct tunnel {
    TAILQ_ENTRY(tunnel) link;
    struct tls *tls;
    SSL *ssl;
    struct side client, server;
    bool client_done, finished;
    int open_handles;
};

struct tls {
    uv_poll_t poll;
    SSL_CTX *context;
    int listener;
    int64_t free_slots; /* how many more tunnels bridge_connections allows */
    tls_accepted *accepted;
    void *owner;
    TAILQ_HEAD(, tunnel) tunnels;
};

static void on_listener(uv_poll_t *poll, int status, int events);

static void on_side_closed(uv_handle_t *handle)
{
    struct tunnel *tunnel = handle->data;

    if (--tunnel->open_handles > 0)
        return;
    SSL_free(tunnel->ssl);
    linger_then_close(handle->loop, tunnel->client.fd);
    close(tunnel->server.fd);
    free(tunnel);
}

static void end_tunnel(struct tunnel *tunnel)
{
    struct tls *tls = tunnel->tls;

    TAILQ_REMOVE(&tls->tunnels, tunnel, link);
    uv_close((uv_handle_t *)&tunnel->client.poll, on_side_closed);
    uv_close((uv_handle_t *)&tunnel->server.poll, on_side_closed);
    tls->free_slots++;
    uv_poll_start(&tls->poll, UV_READABLE, on_listener);
}

/*
 * Takes the result of an SSL_read or SSL_write that failed. If it only has to wait for the socket, notes which event it
 * needs, and returns true.
 */
static bool should_retry(struct tunnel *tunnel, int result)
{
    int why = SSL_get_error(tunnel->ssl, result);

    ERR_clear_error();
    tunnel->client.wanted_events |= why == SSL_ERROR_WANT_READ    ? UV_READABLE
                                    : why == SSL_ERROR_WANT_WRITE ? UV_WRITABLE
                                                                  : 0;
    return why == SSL_ERROR_WANT_READ || why == SSL_ERROR_WANT_WRITE;
}

/*
 * Neither of the next two functions can loop for ever. libmicrohttpd runs on this same thread, so while they run
 * nothing drains or refills the socket pair.
 */

static void copy_to_server(struct tunnel *tunnel)
{
    struct side *from = &tunnel->client;

    while (!tunnel->client_done) {
        ssize_t count;

        if (from->start == from->end) {
            count = SSL_read(tunnel->ssl, from->bytes, RECORD_BYTES);
            if (count <= 0 && should_retry(tunnel, (int)count))
                return;
            from->start = 0;
            from->end = count > 0 ? (int)count : 0;
        }
        count = send(tunnel->server.fd, from->bytes + from->start, (size_t)(from->end - from->start), MSG_NOSIGNAL);
        if (count < 0 && errno == EAGAIN) {
            tunnel->server.wanted_events |= UV_WRITABLE;
            return;
        }
        from->start += count > 0 ? (int)count : 0;
        tunnel->client_done = count <= 0;
    }
    shutdown(tunnel->server.fd, SHUT_WR);
}

static void copy_to_client(struct tunnel *tunnel)
{
    struct side *from = &tunnel->server;

    for (;;) {
        int count = from->end > 0 ? from->end : (int)recv(from->fd, from->bytes, RECORD_BYTES, 0);

        if (count < 0 && errno == EAGAIN) {
            from->wanted_events |= UV_READABLE;
            return;
        }
        if (count <= 0) {
            SSL_shutdown(tunnel->ssl);
            ERR_clear_error();
            tunnel->finished = true;
            return;
        }
        from->end = count;
        count = SSL_write(tunnel->ssl, from->bytes, from->end);
        if (count <= 0) {
            tunnel->finished = !should_retry(tunnel, count);
            return;
        }
        from->end = 0;
    }
}

static void on_side(uv_poll_t *poll, int status, int events)
{
    struct tunnel *tunnel = poll->data;

    tunnel->client.wanted_events = tunnel->server.wanted_events = 0;
    copy_to_server(tunnel);
    copy_to_client(tunnel);
    if (tunnel->finished || (status < 0 && poll == &tunnel->client.poll)) {
        end_tunnel(tunnel);
        return;
    }
    uv_poll_start(&tunnel->client.poll, tunnel->client.wanted_events, on_side);
    uv_poll_start(&tunnel->server.poll, tunnel->server.wanted_events, on_side);
}

static void begin_tunnel(struct tls *tls, int client, int server)
{
    struct tunnel *tunnel = mem_zeroed(sizeof *tunnel);

    tunnel->tls = tls;
    tunnel->ssl = mem_checked(SSL_new(tls->context));
    tunnel->client.fd = client;
    tunnel->server.fd = server;
    tunnel->open_handles = 2;
    setsockopt(client, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    setsockopt(client, IPPROTO_TCP, TCP_USER_TIMEOUT, &(int){UNACKNOWLEDGED_MS}, sizeof(int));
    SSL_set_fd(tunnel->ssl, client);
    SSL_set_accept_state(tunnel->ssl);
    uv_poll_init(tls->poll.loop, &tunnel->client.poll, client);
    uv_poll_init(tls->poll.loop, &tunnel->server.poll, server);
    tunnel->client.poll.data = tunnel->server.poll.data = tunnel;
    TAILQ_INSERT_TAIL(&tls->tunnels, tunnel, link);
    if (--tls->free_slots == 0)
        uv_poll_stop(&tls->poll);
    on_side(&tunnel->client.poll, 0, 0);
}

/* libmicrohttpd is given the connection before the handshake, so the deadline for a request's head covers both. */
static void on_listener(uv_poll_t *poll, int status, int events)
{
    struct tls *tls = poll->data;
    struct sockaddr_storage address;
    socklen_t size = sizeof address;
    int client = accept4(tls->listener, (struct sockaddr *)&address, &size, SOCK_CLOEXEC | SOCK_NONBLOCK), pair[2];

    if (client >= 0 && socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, pair) == 0) {
        tls->accepted(tls->owner, pair[1], (struct sockaddr *)&address, size);
        begin_tunnel(tls, client, pair[0]);
        return;
    }
    if (errno == EMFILE && !TAILQ_EMPTY(&tls->tunnels))
        uv_poll_stop(poll); /* out of descriptors: end_tunnel starts accepting again */
    mem_close(&client);
}

struct tls *tls_open(uv_loop_t *loop, const struct config *config, int listener, tls_accepted *accepted, void *owner,
                     struct error *err)
{
    SSL_CTX *context = mem_checked(SSL_CTX_new(TLS_server_method()));
    struct tls *tls;

    SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION);
    SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
    SSL_CTX_clear_mode(context, SSL_MODE_AUTO_RETRY); /* or empty records could keep SSL_read from returning */
    if (SSL_CTX_use_certificate_chain_file(context, config->bridge_tls_cert) != 1 ||
        SSL_CTX_use_PrivateKey_file(context, config->bridge_tls_key, SSL_FILETYPE_PEM) != 1 ||
        SSL_CTX_check_private_key(context) != 1) {
        SSL_CTX_free(context);
        error_set(err, "could not use %s and %s for TLS", config->bridge_tls_cert, config->bridge_tls_key);
        error_hint(err, "bridge_tls_cert and bridge_tls_key must be PEM files that belong together.");
        return NULL;
    }
    tls = mem_zeroed(sizeof *tls);
    *tls = (struct tls){.context = context,
                        .listener = listener,
                        .free_slots = config->bridge_connections,
                        .accepted = accepted,
                        .owner = owner};
    TAILQ_INIT(&tls->tunnels);
    uv_poll_init(loop, &tls->poll, listener);
    tls->poll.data = tls;
    uv_poll_start(&tls->poll, UV_READABLE, on_listener);
    return tls;
}

static void on_closed(uv_handle_t *handle)
{
    struct tls *tls = handle->data;

    SSL_CTX_free(tls->context);
    close(tls->listener);
    free(tls);
}

void tls_close(struct tls *tls)
{
    while (!TAILQ_EMPTY(&tls->tunnels)) {
        copy_to_client(TAILQ_FIRST(&tls->tunnels));
        end_tunnel(TAILQ_FIRST(&tls->tunnels));
    }
    uv_close((uv_handle_t *)&tls->poll, on_closed);
}
