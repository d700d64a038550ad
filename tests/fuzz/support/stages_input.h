/* The stages harness's input: a byte of options, a byte each for three limits, and then actions. */
#pragma once

enum option {
    COMPILED = 1,
    CACHED = 2, /* its binary is in the cache, with CACHED_WARNINGS */
    TESTS = 4,
    EXPECTS_OUTPUT = 8,
    LOW_CEILING = 16,
    STANDARD_LIMITS = 32, /* in place of the three bytes' output_bytes, files_bytes and files_count */
};

/* Any other type of action is a frame. */
enum event {
    STORE,
    STORE_UNANSWERED,
    DEADLINE,
    TIME_PASSES,
    CANCEL,
    RUNNER_ENDS, /* the payload says why */
    OOM_KILL,    /* for the worker's total if there is a payload */
    WE_FAIL,     /* the launcher or the spawner does; with EBUSY if there is a payload */
    SAMPLE,
    EVENTS
};

#define CACHED_WARNINGS "warning: \xe2\x80\x98x\xe2\x80\x99\n"
#define EXPECTED_OUTPUT "4 2\nend\n"
