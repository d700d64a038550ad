/*
 * Compiled programs, kept in memory so that one source on many inputs is compiled once. A binary is read out of its
 * container before it has run, and its key includes the principal or its tenant, so none is ever shared between two.
 */
#pragma once

#include "common/crypto.h"
#include "executor/job.h"

#include <sys/queue.h>

/* A compile that printed more than this is not cached. */
#define BUILD_WARNINGS_MAX_BYTES (256 << 10)

struct build_key {
    unsigned char digest[SHA256_BYTES];
};

struct build {
    TAILQ_ENTRY(build) link;
    struct build_key key;
    struct buf binary;   /* empty if it failed to compile */
    struct buf warnings; /* the compiler's stderr, to be shown again */
};

struct builds {
    TAILQ_HEAD(build_list, build) list; /* most recently used first */
    size_t bytes, limit_bytes;
};

void builds_init(struct builds *builds, size_t limit_bytes);
struct build_key builds_key(const char *image_digest, const char *owner_id, const struct job *job);

/* The result is good until the next call of builds_keep. */
const struct build *builds_find(struct builds *builds, const struct build_key *key);

/* Takes the contents of both buffers. */
void builds_keep(struct builds *builds, const struct build_key *key, struct buf *binary, struct buf *warnings);

void builds_free(struct builds *builds);
