/* An attempt's output between the container and the database. Starts as {0}. */
#pragma once

#include "common/json.h"

enum stream {
    STDOUT,
    STDERR
};

struct chunk {
    enum stream stream;
    int number; /* 0 until it is sealed; after that it never changes, so it can be sent again */
    struct buf data;
    struct buf repaired; /* the data as valid UTF-8; unset if it already is */
};

struct output {
    struct chunk *chunks; /* not yet stored: the sealed ones, then the open ones */
    size_t count, sealed;
    size_t total_bytes, unstored_bytes;
    int last_number;
    struct buf cut_off[2]; /* the start of a character that a stream's last chunk ended in */
};

/* Keeps what fits under the limit. False if not all did. */
bool output_add(struct output *output, enum stream stream, struct span bytes, size_t limit);

/* Seals the open chunks and adds all to a report. final says that no more will come. */
void output_report(struct output *output, bool final, cJSON *report, struct buf *blob);

/* Forgets the sealed chunks, now that they are stored. */
void output_stored(struct output *output);

void output_free(struct output *output);
