/*
 * Process 1 of a container that lasts. For each order from the launcher, it makes a sandbox with a runner in it. It
 * never sees a job, and no sandbox can see it.
 */
#pragma once

/* Returns only in a new sandbox, as its process 1, with the worker's pipes as stdin and stdout. */
void spawner_serve(void);
