/* Containers that are started ahead of need, with their interpreters. None has run anyone's code. */
#pragma once

#include "executor/engine/container.h"

struct pool;

/* It stays empty until pool_set_limits is called. */
struct pool *pool_open(struct host *host);

/* Sets the limits that containers are started for, and replaces the containers if they cannot serve those. */
void pool_set_limits(struct pool *pool, struct limits limits);

/*
 * Hands over a container for the language, which may still be starting, or returns NULL if the pool has none whose
 * fixed limits are these. Its interpreter, if the language has one, is pre-started.
 */
struct container *pool_take(struct pool *pool, const cJSON *language, const struct limits *limits);

/* Says that a result has been stored, so starting replacements no longer delays it. */
void pool_refill_soon(struct pool *pool);

/* Replaces every container, with ones of the host's present image. */
void pool_renew(struct pool *pool);

void pool_close(struct pool *pool);
