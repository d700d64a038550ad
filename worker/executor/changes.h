/* The files that a program changed, as its runner reports them. Nothing here touches a path on the host. */
#pragma once

#include "common/limits.h"
#include "executor/engine/frames.h"

struct change {
    struct buf path;
    char *refusal; /* why it does not come back, or NULL */
    const char *refusal_code;
    bool deleted, executable;
    struct buf content;
};

/* Starts as {0}. */
struct changes {
    struct change *items;
    size_t count, bytes, refused;
};

/* Takes a FRAME_CHANGE or FRAME_DATA. False if it breaks the protocol or a limit. given counts the job's files. */
bool changes_add(struct changes *changes, struct frame frame, const struct limits *limits, size_t given);

void changes_report(const struct changes *changes, cJSON *report, struct buf *blob);
void changes_free(struct changes *changes);
