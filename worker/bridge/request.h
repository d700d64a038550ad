/* One HTTP request, from its head to its answer. */
#pragma once

#include "bridge/db_pool.h"
#include "bridge/feeds.h"
#include "bridge/server.h"
#include "bridge/waits.h"

/* What all requests share. */
struct request_context {
    const struct config *config;
    uv_loop_t *loop;
    struct server *server;
    struct db_pool *db_pool;
    struct waits *waits;
    struct feeds *feeds;
    bool serving;      /* false once the bridge has been told to stop */
    int unpacking;     /* requests whose archives a thread is opening */
    int with_archives; /* those, and the requests whose opened archives are still in memory */
    size_t body_bytes; /* of all the bodies that are in memory */
};

/* The server's two handlers. owner is the request_context. */
enum MHD_Result request_handle(void *owner, struct MHD_Connection *connection, const char *path, const char *method,
                               const char *version, const char *data, size_t *length, void **request_slot);
void request_completed(void *owner, struct MHD_Connection *connection, void **request_slot,
                       enum MHD_RequestTerminationCode why);
