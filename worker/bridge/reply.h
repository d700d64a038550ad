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

/*
 * An error in the API's own shape. Its "code" follows from the status; reason_code is specific, and clients rely on it
 * not to change. Neither string is escaped, so neither may hold anything that a client sent.
 */
struct reply reply_failure(unsigned status, const char *reason_code, const char *message);

/* Queues the reply with libmicrohttpd, and releases it. origin is the one that CORS lets read it, or NULL. */
enum MHD_Result reply_send(struct reply *reply, struct MHD_Connection *connection, const char *origin);
