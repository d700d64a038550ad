/* Responses, with the headers that all of them have. */
#pragma once

#include "common/json.h"

#include <microhttpd.h>

struct reply {
    unsigned status;
    struct MHD_Response *response; /* NULL until there is one */
};

/* headers is an object of strings, or NULL. The body is copied. */
struct reply reply_with(unsigned status, const cJSON *headers, struct span body);

/* An error in the API's own shape. The message is one of ours, and needs no escaping. */
struct reply reply_failure(unsigned status, const char *message);

/* Queues the reply with libmicrohttpd, and releases it. origin is the one that CORS lets read it, or NULL. */
enum MHD_Result reply_send(struct reply *reply, struct MHD_Connection *connection, const char *origin);
