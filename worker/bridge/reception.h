/* What the bridge makes of a request's head, before any of it goes to the database. */
#pragma once

#include "bridge/bridge.h"
#include "bridge/reply.h"

struct reception {
    cJSON *envelope;    /* NULL if the head has been answered */
    const char *origin; /* the request's, if it has one and that is allowed */
};

/* Fills *reply if the head alone decides the answer. */
struct reception reception_read(const struct bridge *bridge, struct MHD_Connection *connection, const char *method,
                                const char *path, struct reply *reply);

const char *reception_header(struct MHD_Connection *connection, const char *name);
struct reply reception_too_large(const struct bridge *bridge);
