/* How a checker, an interactor or the tests are called for one case, and how a checker's answer is read. */
#pragma once

#include "executor/grading/problem.h"
#include "executor/grading/program_run.h"

/* The job borrows from the problem and the case. */
struct judge_job {
    struct job job;
    char *request;
};

/* For an interactor too. output is what the solution printed, which an interactor does not get. */
void judge_job_for_checker(struct judge_job *made, const struct problem *problem, const struct problem_case *subject,
                           struct span output);

void judge_job_for_tests(struct judge_job *made, const struct problem *problem, const struct problem_case *subject,
                         const struct execution *execution);

void judge_job_free(struct judge_job *made);

/* What a checker or an interactor that has ended says: accepted, a wrong answer, or its own error. */
enum verdict judge_job_answer(const struct problem *problem, const struct program_run *judge);

/* Its words on that, which may be empty. */
struct span judge_job_message(const struct program_run *judge);
