/* Compares the stored runs, with their jobs, results, output and changes, with the digests in their chains. */
#pragma once

#include "verifier/findings.h"
#include "verifier/history.h"
#include "verifier/rows.h"

enum {
    JOB_DIGEST,
    STDOUT_DIGEST,
    STDERR_DIGEST,
    REPAIRED_DIGEST,
    CHANGES_DIGEST,
    DIGESTS
};

/* Every query is in the order of the runs' ids, as the chains are, so that one pass merges them all. */
struct content {
    struct findings *findings;
    struct rows runs, files, output, changes, steps;
    cJSON *policies; /* the digest of each policy version's document, by id */
    struct hasher *hashers[DIGESTS];
};

/* Call content_close whether or not it succeeds. */
int content_open(struct content *content, const struct snapshot *snapshot, struct findings *findings,
                 struct error *err);

/* Reads the first row of each query. */
int content_begin(struct content *content, struct error *err);

/* Call it for each chain in order, and then with NULL, which reports the stored runs that are left. */
int content_check(struct content *content, const struct history *history, struct error *err);

void content_close(struct content *content);
