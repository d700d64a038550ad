/* What a chain says of its run. */
#pragma once

#include "common/evidence/event.h"
#include "common/json.h"

/* One execution: the bodies of its events, each NULL until it has come. */
struct episode {
    cJSON *asked, *finished;
    cJSON *lost; /* of each attempt.lost */
    int64_t asked_number, finished_number;
};

/* Starts as {0}. */
struct story {
    struct buf id;
    int64_t length;
    bool broken; /* a fault has been found in the chain itself */
    bool is_run, refused, erased;
    bool opened;      /* the run may have several executions, and an event of its own ends it */
    struct buf actor; /* of the first event */
    cJSON *asked;     /* the body of the first event, or NULL */
    cJSON *closed;    /* the body of run.finished, or NULL */
    struct episode *episodes;
    size_t episode_count;
    struct strings steps; /* the digest of a task, and then of each of its steps */
};

/* The event's body must be followed by a NUL. */
void story_add(struct story *story, const struct event *event);
void story_free(struct story *story);

/* The body of the event that ended the run, or NULL. */
const cJSON *story_ending(const struct story *story);

/* The execution that is the run's result. Never NULL: if there is none, it has no events. */
const struct episode *story_result(const struct story *story);

/* One of the "digests" in a body, or NULL. */
const char *story_digest(const cJSON *body, const char *name);

/* Whether this principal began the chain; for an absent id, whether none did. */
bool story_is_by(const struct story *story, struct span principal_id);
