/*
 * One case. The solution runs in a fresh sandbox, and so does its judge if it has one: a checker after it, or an
 * interactor or the tests beside it. The worker carries the bytes between the two, which share nothing else.
 */
#pragma once

#include "executor/grading/problem.h"
#include "executor/grading/program_run.h"

/* What all of a run's trials have in common. */
struct grading {
    struct execution *execution;
    struct problem problem;
    struct limits judge_limits;
    struct buf judge_binary;
    void (*wake)(struct execution *execution); /* has trial_advance called soon */
};

/* Starts as {0}. Its owner only reads this. */
struct trial {
    const struct grading *grading;
    struct problem_case subject;
    struct limits limits; /* the solution's */
    struct program_run solution, judge;

    bool has_loaded;  /* a solution that takes calls has said that it is ready, and may now be sent hidden data */
    struct buf held;  /* what it is to be sent then */
    struct buf reply; /* to a case's one call */

    bool solution_ended_first;
    int64_t solution_ended_us;
    int judge_sleeps;      /* how many times in a row it has been found asleep since then */
    bool judge_heard_end;  /* it has been told that the solution has ended */
    bool judge_hung;       /* it was asleep when its time ran out */
    size_t unheard_bytes;  /* what it has said since the solution ended */
    int64_t judge_lost_us; /* how much of its lost time the solution has been given too */
};

/* The subject's data must last until trial_free. */
void trial_start(struct trial *trial, const struct grading *grading, struct problem_case subject, struct limits limits);

/* Returns true once nothing of it runs. Until then, sets how soon it must be called again even if nothing wakes it. */
bool trial_advance(struct trial *trial, uint64_t *again_ms);

void trial_free(struct trial *trial);
