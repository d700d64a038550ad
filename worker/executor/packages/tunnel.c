#include "executor/packages/tunnel.h"

#include "executor/packages/splice.h"

#include <stdlib.h>
#include <unistd.h>

struct listener {
    uv_tcp_t tcp;
    struct tunnel *tunnel;
    struct endpoint endpoint;
};

struct tunnel {
    struct listener listeners[MOST_ENDPOINTS];
    size_t count, unanswered, open_handles;
    struct splices splices;
    tunnel_opened *opened; /* NULL once it has been called, or is not to be */
    void *owner;
};

static void free_if_unused(struct tunnel *tunnel)
{
    if (tunnel->unanswered == 0 && tunnel->open_handles == 0)
        free(tunnel);
}

static void on_connection(uv_stream_t *server, int status)
{
    struct listener *listener = (struct listener *)server;

    if (status == 0)
        splice_accept(&listener->tunnel->splices, server, listener->endpoint.host, listener->endpoint.port);
}

static void on_bound(void *owner, const struct launch_reply *reply, const int *fds, const struct error *refusal)
{
    struct listener *listener = owner;
    struct tunnel *tunnel = listener->tunnel;
    tunnel_opened *opened = tunnel->opened;
    struct error err = refusal ? *refusal : (struct error){.message = "its socket is unusable"};
    bool failed;

    tunnel->unanswered--;
    if (!opened) {
        if (!refusal)
            close(fds[0]);
        free_if_unused(tunnel);
        return;
    }
    failed = refusal || uv_tcp_open(&listener->tcp, fds[0]) < 0 ||
             uv_listen((uv_stream_t *)&listener->tcp, 64, on_connection) < 0;
    if (!failed && tunnel->unanswered > 0)
        return;
    error_wrap(&err, "could not listen for %s:%s in the installer", listener->endpoint.host, listener->endpoint.port);
    tunnel->opened = NULL;
    opened(tunnel->owner, failed ? &err : NULL);
}

struct tunnel *tunnel_open(struct host *host, const struct sandbox *container, const struct registry *registry,
                           tunnel_opened *opened, void *owner)
{
    struct tunnel *tunnel = mem_zeroed(sizeof *tunnel);

    tunnel->opened = opened;
    tunnel->owner = owner;
    tunnel->count = tunnel->unanswered = tunnel->open_handles = registry->count;
    for (size_t i = 0; i < registry->count; i++) {
        struct listener *listener = &tunnel->listeners[i];
        struct launch_request request = {.kind = LAUNCH_LISTEN,
                                         .id = sandbox_id(container),
                                         .address = registry->endpoints[i].inside.s_addr,
                                         .port = (uint32_t)strtoul(registry->endpoints[i].port, NULL, 10)};

        *listener = (struct listener){.tunnel = tunnel, .endpoint = registry->endpoints[i]};
        uv_tcp_init(host->loop, &listener->tcp);
        launcher_send(host->launcher, &request, on_bound, listener);
    }
    return tunnel;
}

static void on_closed(uv_handle_t *handle)
{
    struct tunnel *tunnel = ((struct listener *)handle)->tunnel;

    tunnel->open_handles--;
    free_if_unused(tunnel);
}

void tunnel_close(struct tunnel *tunnel)
{
    tunnel->opened = NULL;
    splices_close(&tunnel->splices);
    for (size_t i = 0; i < tunnel->count; i++)
        uv_close((uv_handle_t *)&tunnel->listeners[i].tcp, on_closed);
}
