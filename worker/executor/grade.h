/* Whether a run passed: its output against what was expected, and what its test runner reported. */
#pragma once

#include "common/buf.h"

/* Starts as {0}. */
struct grade {
    bool check_output, check_tests;
    struct buf expected, printed;
    struct buf report; /* "passed=N failed=N", written by the test runner once it has come to its end */
};

bool grade_applies(const struct grade *grade);

/* Why a check did not hold, as a reason's code and sentence. Both are NULL if every check held. */
struct failed_check {
    const char *code, *sentence;
};

struct failed_check grade_first_failure(const struct grade *grade);

void grade_free(struct grade *grade);
