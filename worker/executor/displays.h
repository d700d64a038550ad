/* What a program has shown, as it wrote it to /build/displays. docs/sessions.md gives the format. Starts as {0}. */
#pragma once

#include "common/json.h"

#define MOST_DISPLAYS 1000

struct displays {
    struct buf bytes;
};

/* False if it is more than an honest runner sends, which is one byte past the limit. */
bool displays_add(struct displays *displays, struct span piece, size_t limit);

/* Adds those that are well formed and within the limits to a report. Returns false if there were others. */
bool displays_report(const struct displays *displays, size_t limit, cJSON *report, struct buf *blob);

void displays_free(struct displays *displays);
