/* Whether what a solution gave is what was expected. What it gave is hostile, and is only ever scanned. */
#pragma once

#include "common/buf.h"

enum spacing {
    BY_LINES,  /* white space counts, but not at the end of a line or of the whole */
    BY_TOKENS, /* it only separates */
    BY_BYTES,
};

/* {0} compares by lines, with no allowance. */
struct comparison {
    enum spacing spacing;
    bool ignore_case, has_tolerance;
    double absolute_tolerance, relative_tolerance; /* a number may be within either */
};

/* If they differ, appends a sentence that says where they first do, and returns false. */
bool compare_output(const struct comparison *how, struct span expected, struct span got, struct buf *difference);

/*
 * The same for two values in JSON, whose objects both have their keys in jsonb's order: shorter first, and then by
 * their bytes. 1 equals 1.0, and whole numbers of any length are compared exactly.
 */
bool compare_values(const struct comparison *how, struct span expected, struct span got, struct buf *difference);
