/*
 * Moves a worker to a new image without dropping work. The image passes the self-test, the database is told of it,
 * and only then do claims use it. Executions keep the image that they were claimed under.
 */
#pragma once

#include "executor/canary/self_test.h"
#include "executor/registration.h"
#include "executor/workload.h"

struct image_switch {
    uv_timer_t timer;
    struct workload *workload;
    const struct registration *registration;
    bool is_asking;              /* the launcher has yet to say whether the path has moved */
    struct image *candidate;     /* the new image, or NULL */
    struct self_test *self_test; /* not NULL while the candidate is being tested */
};

/* Starts watching the configured path for a new image. */
void image_switch_open(struct image_switch *change, struct workload *workload, const struct registration *registration);

/* The image that has passed its self-test and waits to be registered, or NULL. */
const struct image *image_switch_pending(const struct image_switch *change);

/* Gives new executions the pending image. Call it once the database has been told of that. */
void image_switch_complete(struct image_switch *change);

void image_switch_close(struct image_switch *change);
