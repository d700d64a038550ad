/*
 * One attempt at an execution, from its claim until its result is stored: its state, its usage and the ways that it
 * ends. dispatch.h starts it, and stages.h takes it through its phases, which only advance.
 */
#pragma once

#include "executor/changes.h"
#include "executor/grade.h"
#include "executor/output.h"
#include "executor/workload.h"

enum phase {
    CLAIMED,    /* its ticket has not been verified */
    WAITING,    /* for its files or packages, a core and memory, or a binary that another execution is compiling */
    STARTING,   /* its container is starting */
    TO_COMPILE, /* the runner has the job; none of the user's code has run */
    COMPILING,
    TO_RUN,
    RUNNING,
    COLLECTING, /* the program has exited; its last output and its files are coming */
    ENDED,      /* the result waits to be stored */
};

/* Why it ended. */
enum ending {
    UNDECIDED,
    EXITED,
    COMPILE_FAILED,
    TIMED_OUT,
    OUT_OF_MEMORY,
    WORKER_OUT_OF_MEMORY, /* killed within its own limit, because the worker's total ran out; to be tried again */
    OUTPUT_LIMIT,
    CANCELLED,
    REFUSED,          /* detail says why */
    CONTAINER_FAILED, /* the runner failed after the user's code had started; detail says how */
    OUR_FAILURE,      /* to be tried again; detail says why */
};

/* A figure that was not measured is -1. */
struct usage {
    int64_t wall_ms, compile_ms, cpu_ms, peak_memory_bytes;
};

struct execution {
    TAILQ_ENTRY(execution) link;
    struct workload *workload;
    struct claim claim;
    struct ticket ticket;
    struct limits limits; /* the ticket's, under the worker's ceilings */
    struct job job;       /* freed, with the claim's bytes, once the runner has it all */
    size_t given_files;   /* how many files the job had */
    bool had_files;       /* it had more than a source, or is a dry run */
    bool lacks_files;     /* some of its large files are yet to be fetched */
    int fetch_failures;   /* how often the database has refused to send one */
    struct image *image;  /* the one that its start was recorded with */
    const cJSON *language;

    enum phase phase;
    enum ending ending;
    enum phase ended_in;
    char *detail;
    uv_timer_t deadline;
    struct container *container;
    bool warm; /* the program is the container's pre-started interpreter */

    struct layer layer;
    struct build_key build_key;
    bool building;               /* others with the same key wait for it */
    struct buf binary, warnings; /* from the compiler or the cache */
    size_t compiler_bytes;       /* of stderr */

    int64_t phase_began_us;
    int64_t cpu_before_us, peak_before_bytes; /* the cgroup's counters when the program began */
    int64_t sampled_at_us, sampled_cpu_us, sampled_memory_mb;
    int64_t paused_at_us; /* since when its output has not been read; 0 while it is */
    bool idle;            /* it used next to no CPU when last sampled */
    bool worker_stalled;  /* it was frozen or could not store, so a timeout may not be the program's doing */
    struct frame_exit exit;
    bool has_exit;
    struct usage usage;
    struct output output;
    struct changes changes;
    struct grade grade;

    /* For store.c */
    bool in_batch, result_in_batch; /* its output, or its result too, is on its way to the database */
    bool dropped;                   /* nothing more is to be stored */
    int store_failures;             /* batches in a row that held it and were refused */
};

/* Takes what the claim owns. The execution stays in the workload's list until it is stored or dropped. */
struct execution *execution_new(struct workload *workload, struct claim *claim);

/* Ends the execution now, and asks for its result to be stored. If a reason was given earlier, that one stands. */
void execution_conclude(struct execution *execution, enum ending ending, const char *detail);

/* Stops the program, keeping its output. The first reason stands. detail may be NULL. */
void execution_stop(struct execution *execution, enum ending ending, const char *detail);

/* Records the usage of the phase that is ending. */
void execution_measure(struct execution *execution);

/* Frees the job and the claim's bytes, which can be large. */
void execution_free_job(struct execution *execution);

/* Lets executions that wait for this one's binary go on: to take it from the cache, or to compile it themselves. */
void execution_end_building(struct execution *execution);

/* Raises the workload's event "storable". */
void execution_request_store(struct execution *execution, bool urgent);

/* Looks at the cgroup: whether a process ran out of memory, and whether the program is using CPU. */
void execution_sample(struct execution *execution);

/* Reads from the container again, after a pause for too much unstored output. */
void execution_resume(struct execution *execution);

/* Destroys its container and forgets it, with nothing more reported. */
void execution_drop(struct execution *execution);
