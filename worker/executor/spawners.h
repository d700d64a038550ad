/* The containers that last, in which sandboxes are nested. Each serves one principal, and goes once it is idle. */
#pragma once

#include "executor/engine/sandbox.h"

struct spawners;

struct spawners *spawners_open(struct host *host);

/*
 * One of the principal's containers that has room for a sandbox, which is started if need be. With the id "", a new one
 * that is nobody's yet. Nest a sandbox in it before the loop runs again.
 */
struct sandbox *spawners_find(struct spawners *spawners, struct image *image, const char *principal_id);

/* Whether the principal has a container. */
bool spawners_serve(const struct spawners *spawners, const char *principal_id);

/* Gives a container that is nobody's to the principal, for good. */
void spawners_bind(struct spawners *spawners, const struct sandbox *container, const char *principal_id);

void spawners_close(struct spawners *spawners);
