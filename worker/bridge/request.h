/* One HTTP request, as libmicrohttpd sees it: head, body and answer. exchange.h has its dealings with SQL. */
#pragma once

#include "bridge/exchange.h"
#include "bridge/feeds.h"
#include "bridge/server.h"

/* What all requests share. */
struct request_context {
    struct exchange_context exchanges;
    const struct config *config;
    struct server *server;
    struct feeds *feeds;
};

/* The server's two handlers. owner is the request_context. */
enum MHD_Result request_handle(void *owner, struct MHD_Connection *connection, const char *path, const char *method,
                               const char *version, const char *data, size_t *length, void **request_slot);
void request_completed(void *owner, struct MHD_Connection *connection, void **request_slot,
                       enum MHD_RequestTerminationCode why);
