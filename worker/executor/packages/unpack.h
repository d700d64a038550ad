/*
 * Writes the files that an installer sends into a new folder. Only folders and plain files are ever made in it, under
 * paths that cannot leave it, so there is no link to follow.
 */
#pragma once

#include "common/json.h"
#include "executor/engine/frames.h"

#define LAYER_MAX_FILES 200000

struct unpack {
    const char *folder;
    int64_t limit_bytes, bytes, files;
    int fd;       /* the file that is being written, or -1 */
    bool in_list; /* the data that comes is the list of what was installed */
    struct buf list;
};

/* Takes a FRAME_CHANGE or a FRAME_DATA. */
int unpack_frame(struct unpack *unpack, struct frame frame, struct error *err);

/* What was installed, as docs/packages.md describes; or NULL. */
cJSON *unpack_installed(const struct unpack *unpack, struct error *err);

void unpack_free(struct unpack *unpack);
