/* What a solution is graded against, read from the pieces that its job names. docs/formats.md specifies them. */
#pragma once

#include "common/limits.h"
#include "executor/grading/compare.h"
#include "executor/job.h"

/* How a case is judged. */
enum judging {
    BY_OUTPUT,
    BY_CHECKER,
    BY_INTERACTOR,
    BY_CALL, /* of a function, whose result is compared */
    BY_TESTS,
};

struct problem {
    cJSON *spec;
    enum judging judging; /* of its cases; it may have tests too */
    const cJSON *checker; /* what the spec says of the checker or the interactor; NULL if it has neither */
    struct job judge;     /* that program, or else the tests' files */
};

struct problem_case {
    enum judging judging;
    const cJSON *details; /* its name and its own settings; NULL for a test */
    struct span input, expected;
    int test; /* which of the tests it is, from 0 */
};

/* The problem points into the piece. Call problem_free whether or not it succeeds. */
int problem_open(struct problem *problem, struct span first_piece, struct error *err);
void problem_free(struct problem *problem);

/* The case's own value for a key, or else the problem's. */
const cJSON *problem_setting(const struct problem *problem, const cJSON *details, const char *key);

struct comparison problem_comparison(const struct problem *problem, const cJSON *details);

/* The limits of a checker, an interactor or tests. They do not shrink with the solution's. */
struct limits problem_judge_limits(const struct problem *problem, struct limits solution,
                                   const struct limits *ceilings);
