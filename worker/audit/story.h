/* What a chain says of its run. */
#pragma once

#include "base/json.h"
#include "evidence/event.h"

/* Starts as {0}. */
struct story {
    struct buf id;
    int64_t length;
    bool broken; /* a fault has been found in the chain itself */
    bool is_run, refused, started, erased;
    struct buf actor;        /* of the first event */
    cJSON *asked, *finished; /* the bodies of the first event and of execution.finished, or NULL */
    cJSON *lost;             /* the body of each attempt.lost, or NULL */
    int64_t finished_number;
};

/* The event's body must be followed by a NUL. */
void story_add(struct story *story, const struct event *event);
void story_free(struct story *story);

/* One of the "digests" in a body, or NULL. */
const char *story_digest(const cJSON *body, const char *name);

/* Whether this principal began the chain; for an absent id, whether none did. */
bool story_is_by(const struct story *story, struct span principal_id);
