/*
 * Large files, kept in memory so that the database need not send them again. A job names each by its SHA-256. They are
 * kept apart by principal, so that how soon a run starts tells nobody what another has stored.
 */
#pragma once

#include "common/crypto.h"

#include <stdint.h>
#include <sys/queue.h>

/* The database keeps a file of this size or more apart from its job: runmoat_private.is_large. */
#define LARGE_FILE_BYTES 65536

struct cached_file {
    TAILQ_ENTRY(cached_file) link;
    char principal_id[UUID_SIZE];
    unsigned char sha256[SHA256_BYTES];
    struct buf bytes;
    int holders; /* jobs that point into it, which keep it whatever the limit */
    int64_t used_ms;
};

struct file_cache {
    TAILQ_HEAD(, cached_file) files; /* the least recently used first */
    size_t bytes, limit_bytes;
};

void file_cache_init(struct file_cache *cache, size_t limit_bytes);

/* Returns the file, which stays until it is passed to file_cache_release; or NULL. */
struct cached_file *file_cache_hold(struct file_cache *cache, const char *principal_id, struct span sha256);
void file_cache_release(struct cached_file *file);

/* Drops a file now, unless something holds it. */
void file_cache_forget(struct file_cache *cache, struct cached_file *file);

/* Takes the bytes, and keeps them under their SHA-256 at least until the next file_cache_trim. */
void file_cache_add(struct file_cache *cache, const char *principal_id, struct buf *bytes);

/* Drops what is over the limit, and what has gone unused for some minutes, since its run may have been erased. */
void file_cache_trim(struct file_cache *cache);

void file_cache_free(struct file_cache *cache);
