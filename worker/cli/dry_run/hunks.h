/* The lines that differ between pairs of texts, from one run of diff however many pairs there are. */
#pragma once

#include "common/buf.h"

struct comparison {
    struct span before, after; /* given; a pair that is the same costs nothing */
    struct span hunks;         /* in unified form, with no file names; empty if they are the same */
};

/* context is diff's option for how many unchanged lines to show. The hunks point into output. */
int hunks_find(struct comparison *pairs, size_t count, const char *context, struct buf *output, struct error *err);
