/*
 * Templates: interpreters that have imported a set of the image's modules, and are forked into the sandboxes of their
 * container. Together they stay within template_memory_mb, and the least recently used go first.
 */
#pragma once

#include "executor/engine/sandbox.h"

struct templates;

/* Is called before a template goes, to destroy the spares that were forked from it. */
typedef void templates_dropping(void *owner, const struct sandbox *template);

struct templates *templates_open(struct host *host, templates_dropping *dropping, void *owner);

/*
 * The container's template of that name, which is started if need be, and may still be starting. NULL if there is no
 * room for it, or if it has lately failed to start.
 */
struct sandbox *templates_find(struct templates *templates, struct sandbox *container, struct image *image,
                               const char *name);

/* Starts one that is not kept here. */
struct sandbox *template_start(struct host *host, struct sandbox *container, struct image *image, const char *name);

/* What they use, or are expected to once they have started. */
int64_t templates_memory_mb(const struct templates *templates);

void templates_close(struct templates *templates);
