/* Holds the stored runs, with their jobs, results, output and changes, to the digests in their chains. */
#pragma once

#include "verifier/findings.h"
#include "verifier/rows.h"
#include "verifier/story.h"

enum {
    JOB_DIGEST,
    STDOUT_DIGEST,
    STDERR_DIGEST,
    REPAIRED_DIGEST,
    CHANGES_DIGEST,
    DIGESTS
};

/* Every stream is in the order of the runs' ids, as the chains are. */
struct content {
    struct findings *findings;
    struct rows runs, files, output, changes, steps;
    cJSON *policies; /* the digest of each version that is whole, by id */
    struct hasher *hashers[DIGESTS];
};

/* Call content_close whether or not it succeeds. */
int content_open(struct content *content, const struct snapshot *snapshot, struct findings *findings,
                 struct error *err);
int content_begin(struct content *content, struct error *err);

/* Takes the chains in order, and then NULL. */
int content_check(struct content *content, const struct story *story, struct error *err);

void content_close(struct content *content);
