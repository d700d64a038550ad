/* Where checkpoints are kept out of the database's reach: an S3 bucket under Object Lock, or a folder. */
#pragma once

#include "common/config.h"

#define ANCHOR_SUFFIX ".checkpoint"
#define ANCHOR_MAX_BYTES 4096

/* One version of one object. */
struct anchor {
    const char *name;
    bool deleted; /* it is a delete marker */
    struct span note;
};

/* Returns 0 to go on. */
typedef int anchor_visit(void *owner, const struct anchor *anchor, struct error *err);

/* The setting anchor_url, or else the local stack's folder. The caller frees it. */
char *anchors_location(const struct config *config);

int anchors_put(const struct config *config, const char *name, struct span note, struct error *err);

/* Visits every version of every anchor whose name sorts after the given one, which may be "". */
int anchors_each(const struct config *config, const char *after, anchor_visit *visit, void *owner, struct error *err);
