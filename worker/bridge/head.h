/* Checks a request's head (its method, path, query and headers), and turns it into the envelope for SQL. */
#pragma once

#include "bridge/reply.h"
#include "common/config.h"

struct head {
    cJSON *envelope;    /* NULL if the bridge answers the request itself */
    const char *origin; /* the Origin header, if there is one and it is allowed */
    size_t body_bytes;  /* as stated */
    bool is_chunked;    /* its body has no stated size */
};

/* Fills *reply if the head alone decides the answer: a refusal, a CORS preflight, /livez or the OpenAPI file. */
struct head head_read(const struct config *config, struct MHD_Connection *connection, const char *method,
                      const char *path, struct reply *reply);

/* The refusal of a body that is above bridge_body_mb. */
struct reply head_too_large(const struct config *config);
