#include "executor/packages/splice.h"

#include "common/mem.h"

#include <stdlib.h>

#define MOST_SPLICES 64

/* Each side reads one block, and reads no more until the other side has written it. */
struct side {
    uv_tcp_t tcp;
    uv_write_t write;
    struct splice *splice;
    char block[65536];
};

struct splice {
    LIST_ENTRY(splice) link;
    struct splices *owner; /* NULL once it is closing */
    struct side inner;
    struct side *outer; /* made anew for each address that is tried */
    uv_getaddrinfo_t lookup;
    uv_connect_t connect;
    const struct addrinfo *next_address;
    int references; /* open handles, and the lookup */
};

static void release(struct splice *splice)
{
    if (--splice->references > 0)
        return;
    uv_freeaddrinfo(splice->lookup.addrinfo);
    free(splice);
}

static void on_closed(uv_handle_t *handle)
{
    struct side *side = (struct side *)handle;
    struct splice *splice = side->splice;

    if (side != &splice->inner)
        free(side);
    release(splice);
}

static void close_outer(struct splice *splice)
{
    if (splice->outer)
        uv_close((uv_handle_t *)&splice->outer->tcp, on_closed);
    splice->outer = NULL;
}

static void close_splice(struct splice *splice)
{
    if (!splice->owner)
        return;
    splice->owner->count--;
    splice->owner = NULL;
    LIST_REMOVE(splice, link);
    close_outer(splice);
    uv_close((uv_handle_t *)&splice->inner.tcp, on_closed);
}

static void on_alloc(uv_handle_t *handle, size_t suggested, uv_buf_t *out)
{
    struct side *side = (struct side *)handle;

    *out = uv_buf_init(side->block, sizeof side->block);
}

static void on_read(uv_stream_t *stream, ssize_t length, const uv_buf_t *block);

static void on_written(uv_write_t *request, int status)
{
    struct splice *splice = ((struct side *)request->handle)->splice;

    if (splice->owner && (status < 0 || uv_read_start(request->data, on_alloc, on_read) < 0))
        close_splice(splice);
}

static void on_read(uv_stream_t *stream, ssize_t length, const uv_buf_t *block)
{
    struct side *from = (struct side *)stream;
    struct side *to = from == &from->splice->inner ? from->splice->outer : &from->splice->inner;
    uv_buf_t bytes = uv_buf_init(from->block, (unsigned)length);

    if (length == 0)
        return;
    uv_read_stop(stream);
    to->write.data = stream;
    if (length < 0 || uv_write(&to->write, (uv_stream_t *)&to->tcp, &bytes, 1, on_written) < 0)
        close_splice(from->splice);
}

static void on_connected(uv_connect_t *request, int status);

static void connect_next(struct splice *splice)
{
    while (splice->next_address) {
        const struct sockaddr *address = splice->next_address->ai_addr;

        splice->next_address = splice->next_address->ai_next;
        close_outer(splice);
        splice->outer = mem_zeroed(sizeof *splice->outer);
        splice->outer->splice = splice;
        splice->references++;
        uv_tcp_init(splice->inner.tcp.loop, &splice->outer->tcp);
        if (uv_tcp_connect(&splice->connect, &splice->outer->tcp, address, on_connected) == 0)
            return;
    }
    close_splice(splice);
}

static void on_connected(uv_connect_t *request, int status)
{
    struct splice *splice = request->data;

    if (!splice->owner)
        return;
    if (status < 0)
        connect_next(splice);
    else if (uv_read_start((uv_stream_t *)&splice->inner.tcp, on_alloc, on_read) < 0 ||
             uv_read_start((uv_stream_t *)&splice->outer->tcp, on_alloc, on_read) < 0)
        close_splice(splice);
}

static void on_resolved(uv_getaddrinfo_t *request, int status, struct addrinfo *addresses)
{
    struct splice *splice = request->data;

    splice->next_address = addresses;
    if (splice->owner)
        connect_next(splice);
    release(splice);
}

void splice_accept(struct splices *splices, uv_stream_t *server, const char *host, const char *port)
{
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM};
    struct splice *splice = mem_zeroed(sizeof *splice);

    splice->owner = splices;
    splice->inner.splice = splice->lookup.data = splice->connect.data = splice;
    splice->references = 1;
    LIST_INSERT_HEAD(&splices->list, splice, link);
    splices->count++;
    uv_tcp_init(server->loop, &splice->inner.tcp);
    if (uv_accept(server, (uv_stream_t *)&splice->inner.tcp) == 0 && splices->count <= MOST_SPLICES &&
        uv_getaddrinfo(server->loop, &splice->lookup, on_resolved, host, port, &hints) == 0)
        splice->references++;
    else
        close_splice(splice);
}

void splices_close(struct splices *splices)
{
    while (!LIST_EMPTY(&splices->list))
        close_splice(LIST_FIRST(&splices->list));
}
