/*
 * The driver of a session: an execution whose sandbox lasts, and is lent to one cell at a time. cell.h drives those.
 * Between cells the session listens to the sandbox itself, and what is printed then is its own output.
 */
#pragma once

#include "executor/execution.h"

struct session {
    uv_timer_t slowing; /* runs from the end of a cell until the limit of CPU is lowered */
    struct execution *execution;
    struct execution *cell;                          /* the one that has the sandbox, or NULL */
    struct buf env;                                  /* the job's, which is freed once the session has started */
    const cJSON *interpreters[SESSION_INTERPRETERS]; /* the language of each that has been asked for */
    struct layer_set *added_layers;                  /* by cells; each stays mounted, though a later one hides it */
    size_t added_count;
    int layers_on_their_way; /* requests to the launcher that have yet to be answered */
    int64_t last_cell;       /* the number of the latest to have had the sandbox */
    int64_t opened_at_ms, idle_since_ms, renewed_at_ms, sampled_at_ms;
};

/* Takes an execution that has all it was WAITING for. Afterwards it is RUNNING. */
void session_start(struct execution *execution);

/* The execution of the session that has this id, in whatever phase; or NULL. */
struct execution *session_find(const struct workload *workload, const char *session_id);

/* The session, once it has started and while it has no cell. Otherwise NULL. */
struct session *session_if_idle(const struct execution *execution);

/* Lends the sandbox to a cell, and takes it back. */
void session_lend(struct session *session, struct execution *cell);
void session_take_back(struct session *session);

/* Keeps what was printed between cells. Past the limit of output, this ends the session. */
void session_add_output(struct session *session, enum stream stream, struct span bytes);

/* Ends a session that is in any phase before ENDED, with its cell if it has one. */
void session_end(struct execution *execution, enum ending ending, const char *detail);

/* Ends a cell because its session has ended, or is not here and so is NULL. */
void session_end_cell(const struct execution *session, struct execution *cell);

/*
 * Call it for each answer to a heartbeat. It ends a session that has been open or idle for too long, and renews the
 * launcher's deadline. is_awaited says that cells are queued for it.
 */
void session_tend(struct execution *execution, bool is_awaited);
