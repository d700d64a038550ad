/* The files that a program changed, as its runner reports them. Nothing here touches a path on the host. */
#pragma once

#include "common/limits.h"
#include "executor/engine/frames.h"

struct change {
    struct frame_change head;
    struct buf path;
    char *origin, *hard_link; /* as in struct frame_change, or NULL */
    char *refusal;            /* why it does not come back, or NULL */
    const char *refusal_code;
    struct buf content;    /* of a link, its target */
    size_t offset, length; /* where that is, once it has been moved to a batch's blob */
};

/* Starts as {0}. */
struct changes {
    struct change *items;
    size_t count, bytes, refused;
    size_t limited; /* how many count towards files_count */
    cJSON *notes;   /* what the runner saw a dry run do; NULL if nothing */
};

/*
 * Takes a FRAME_NOTE, FRAME_CHANGE or FRAME_DATA. False if it breaks the protocol or a limit. given counts the job's
 * files.
 */
bool changes_add(struct changes *changes, struct frame frame, const struct limits *limits, size_t given);

/* The most changes that an honest runner reports. */
size_t changes_most(const struct limits *limits, size_t given);

/* Moves their contents to the blob, so that the worker does not hold large files twice. */
void changes_report(struct changes *changes, cJSON *report, struct buf *blob);
struct span change_content(const struct change *change, struct span blob);

/* Undoes that, for a batch that has to be made again. */
void changes_take_back(struct changes *changes, struct span blob);

void changes_free(struct changes *changes);
