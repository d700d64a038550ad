/* One install: pip or npm in a container of its own, which holds no user's code. */
#pragma once

#include "executor/engine/host.h"

struct installer;

/*
 * Called once, with what was installed and its size, or with NULL and an error, whose number is EAGAIN if another try
 * may succeed. The installer is freed once this returns.
 */
typedef void installer_done(void *owner, const cJSON *installed, int64_t bytes, const struct error *err);

/* The files go in folder/files. rules is the "packages" part of a language's definition. */
struct installer *installer_start(struct host *host, struct image *image, const cJSON *rules,
                                  const struct strings *specs, const char *folder, installer_done *done, void *owner,
                                  struct error *err);

/* Has it fail. done is called during this, or once a thread has finished writing. */
void installer_stop(struct installer *installer);
