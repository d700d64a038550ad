/* One install: pip or npm in a container of its own, which holds no user's code. */
#pragma once

#include "executor/engine/container.h"

struct installer;

/* Called once, with what was installed and its size, or with NULL and an error. It should call installer_close. */
typedef void installer_done(void *owner, const cJSON *installed, int64_t bytes, const struct error *err);

/* The files go in folder/files. rules is the "packages" part of a language's definition. */
struct installer *installer_start(struct host *host, struct image *image, const cJSON *rules,
                                  const struct strings *specs, const char *folder, installer_done *done, void *owner,
                                  struct error *err);

void installer_close(struct installer *installer);
