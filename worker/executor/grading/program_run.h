/* One compile or one program of a graded run, in a sandbox of its own, with what it prints kept in memory. */
#pragma once

#include "executor/execution.h"

struct program_request {
    const struct job *job; /* it need last only for program_run_start */
    struct limits limits;
    struct span binary; /* empty if its language has none */
    bool is_compile;
    bool is_solution; /* it has the run's packages and CPU limit, and is stopped at limits.output_bytes */
};

/* They may call program_run_send and program_run_stop, but not program_run_free. */
struct program_events {
    /* What it has written to its channel. NULL if it has none. */
    void (*said)(void *owner, struct span bytes);
    void (*ended)(void *owner);
};

/* Starts as {0}. Its owner only reads this, and may take the buffers once it has ended. */
struct program_run {
    struct execution *execution;
    struct sandbox *sandbox;
    struct stage *stage; /* has its result, once it has ended */
    struct limits limits;
    enum channel channel;
    bool is_solution;
    size_t given_files, printed_bytes;
    struct buf output[2]; /* of a judge, only the start */
    struct buf binary;
    struct changes changes;
    const struct program_events *events;
    void *owner;
};

/* No event comes during this. */
void program_run_start(struct program_run *run, struct execution *execution, struct program_request request,
                       const struct program_events *events, void *owner);

bool program_run_is_going(const struct program_run *run);
bool program_run_has_ended(const struct program_run *run);

/* Whether it has exited, with the code 0. */
bool program_run_succeeded(const struct program_run *run);

/* Does nothing unless it is going. The first reason stands. */
void program_run_stop(struct program_run *run, enum ending ending);

/* Whether it has ended in a way that says nothing of the program, and that the whole execution must end with. */
bool program_run_was_void(const struct program_run *run);

/* At any time, with no event. Leaves it as {0}. */
void program_run_free(struct program_run *run);
