/* Where checkpoints are kept out of the database's reach: an S3 bucket under Object Lock, or a folder. */
#pragma once

#include "common/anchors/anchor.h"
#include "common/config.h"

/* The setting anchor_url, or else the local stack's folder. The caller frees it. */
char *anchors_location(const struct config *config);

int anchors_put(const struct config *config, const char *name, struct span note, struct error *err);

/* Visits every version of every anchor whose name sorts after the given one, which may be "". */
int anchors_each(const struct config *config, const char *after, anchor_visit *visit, void *owner, struct error *err);
