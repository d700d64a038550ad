/* The containers that last, in which sandboxes are nested. Each serves one owner, and goes once it is idle.
 * An owner is a principal, or one of its tenants. */
#pragma once

#include "executor/engine/sandbox.h"

struct spawners;

struct spawners *spawners_open(struct host *host);

/*
 * One of the owner's containers that has room for a sandbox, which is started if need be. With the id "", a new one
 * that is nobody's yet. Nest a sandbox in it before the loop runs again.
 */
struct sandbox *spawners_find(struct spawners *spawners, struct image *image, const char *owner_id);

/* Whether the owner has a container. */
bool spawners_serve(const struct spawners *spawners, const char *owner_id);

/* Gives a container that is nobody's to the owner, for good. */
void spawners_bind(struct spawners *spawners, const struct sandbox *container, const char *owner_id);

void spawners_close(struct spawners *spawners);
