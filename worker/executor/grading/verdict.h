/* The verdict of a trial that has ended. A case is accepted only on proof from outside the solution's sandbox. */
#pragma once

#include "executor/grading/trial.h"

/* Fills in all but the result's name and whether it is a sample. It is NO_VERDICT for a test that the tests leave out.
 */
void verdict_of_trial(const struct trial *trial, size_t kept_bytes, struct case_result *result);

/* The names of all the tests, as the judge has listed them; NULL if it did not get that far. The caller frees it. */
cJSON *verdict_test_names(const struct trial *trial);

/* For a judge that has failed by itself, or did not compile. role is what it is called, such as "checker". */
void verdict_judge_failed(const struct execution *execution, const struct program_run *judge, const char *role,
                          struct case_result *result);
