/* Joins an accepted TCP connection to a new one, and copies bytes both ways until either ends. */
#pragma once

#include <sys/queue.h>
#include <uv.h>

/* Starts as {0}. */
struct splices {
    LIST_HEAD(, splice) list;
    int count;
};

void splice_accept(struct splices *splices, uv_stream_t *server, const char *host, const char *port);
void splices_close(struct splices *splices);
