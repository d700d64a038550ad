/* What one chain's events say happened, gathered so that a receipt can be compared with it. */
#pragma once

#include "common/evidence/event.h"
#include "common/json.h"

/* The bodies of one execution's events. Each is NULL until its event has been added. */
struct execution_history {
    cJSON *request;  /* execution.submitted; or, unless the run is open-ended, the chain's first event */
    cJSON *finished; /* execution.finished */
};

/* Starts as {0}. */
struct history {
    struct buf id; /* the chain's, as 16 bytes; a run's chain has the run's id */
    int64_t length;
    bool is_run, refused;
    bool open_ended;     /* it began with run.opened: it may have many executions, and run.finished ends it */
    struct buf actor;    /* of the first event */
    cJSON *request;      /* the body of a run's first event, or NULL */
    cJSON *run_finished; /* the body of run.finished, or NULL */
    struct execution_history *executions;
    size_t execution_count;
};

/* Adds the chain's next event, whose body must be followed by a NUL. */
void history_add(struct history *history, const struct event *event);
void history_free(struct history *history);

/* The body of the event that ended the run, or NULL. */
const cJSON *history_ending(const struct history *history);

/* The execution that is the run's result. Never NULL: if there is none, it has no events. */
const struct execution_history *history_result(const struct history *history);

/* One of the "digests" in a body, or NULL. */
const char *history_digest(const cJSON *body, const char *name);
