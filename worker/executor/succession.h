/*
 * Moves a worker to a new image without dropping work. The image passes the quick probes, the database is told of it,
 * and only then do claims use it. Executions keep the image that they were claimed under.
 */
#pragma once

#include <uv.h>

struct worker;

struct succession {
    uv_timer_t timer;
    struct image *candidate;
    struct trial *trial; /* a candidate that has none has passed */
};

void succession_open(struct worker *worker);

/* The image that has passed and waits to be registered, or NULL. */
const struct image *succession_heir(const struct worker *worker);

/* The database has been told. */
void succession_complete(struct worker *worker);

void succession_close(struct worker *worker);
