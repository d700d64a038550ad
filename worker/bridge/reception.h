/* What the bridge makes of a request's head, before any of it goes to the database. */
#pragma once

#include "bridge/reply.h"
#include "common/config.h"

struct reception {
    cJSON *envelope;    /* NULL if the head has been answered */
    const char *origin; /* the request's, if it has one and that is allowed */
};

/* Fills *reply if the head alone decides the answer. */
struct reception reception_read(const struct config *config, struct MHD_Connection *connection, const char *method,
                                const char *path, struct reply *reply);

struct reply reception_too_large(const struct config *config);
