/*
 * Moves a worker to a new image without dropping work. The image passes the quick probes, the database is told of it,
 * and only then do claims use it. Executions keep the image that they were claimed under.
 */
#pragma once

#include <uv.h>

struct worker;

struct image_switch {
    uv_timer_t timer;
    struct image *candidate;
    struct self_test *self_test; /* a candidate that has none has passed */
};

void image_switch_open(struct worker *worker);

/* The image that has passed and waits to be registered, or NULL. */
const struct image *image_switch_pending(const struct worker *worker);

/* The database has been told. */
void image_switch_complete(struct worker *worker);

void image_switch_close(struct worker *worker);
