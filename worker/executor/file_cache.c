#include "executor/file_cache.h"

#include "common/clock.h"
#include "common/text.h"

#include <stdlib.h>
#include <string.h>

#define UNUSED_MS (10LL * 60 * 1000)

void file_cache_init(struct file_cache *cache, size_t limit_bytes)
{
    *cache = (struct file_cache){.limit_bytes = limit_bytes};
    TAILQ_INIT(&cache->files);
}

/* Also marks the file as just used. */
static struct cached_file *find(struct file_cache *cache, const char *principal_id, struct span sha256)
{
    struct cached_file *file;

    TAILQ_FOREACH (file, &cache->files, link)
        if (span_equal(sha256, (struct span){(const char *)file->sha256, SHA256_BYTES}) &&
            strcmp(file->principal_id, principal_id) == 0) {
            TAILQ_REMOVE(&cache->files, file, link);
            TAILQ_INSERT_TAIL(&cache->files, file, link);
            file->used_ms = clock_ms();
            return file;
        }
    return NULL;
}

struct cached_file *file_cache_hold(struct file_cache *cache, const char *principal_id, struct span sha256)
{
    struct cached_file *file = find(cache, principal_id, sha256);

    if (file)
        file->holders++;
    return file;
}

void file_cache_release(struct cached_file *file)
{
    if (file)
        file->holders--;
}

void file_cache_add(struct file_cache *cache, const char *principal_id, struct buf *bytes)
{
    struct cached_file *file = mem_zeroed(sizeof *file);

    crypto_sha256((struct span[]){buf_span(bytes)}, 1, file->sha256);
    if (find(cache, principal_id, (struct span){(const char *)file->sha256, SHA256_BYTES})) {
        free(file);
        buf_free(bytes);
        return;
    }
    text_copy(file->principal_id, sizeof file->principal_id, principal_id);
    file->bytes = buf_take(bytes);
    file->used_ms = clock_ms();
    cache->bytes += file->bytes.length;
    TAILQ_INSERT_TAIL(&cache->files, file, link);
}

static void drop(struct file_cache *cache, struct cached_file *file)
{
    TAILQ_REMOVE(&cache->files, file, link);
    cache->bytes -= file->bytes.length;
    buf_free(&file->bytes);
    free(file);
}

void file_cache_forget(struct file_cache *cache, struct cached_file *file)
{
    if (file->holders == 0)
        drop(cache, file);
}

void file_cache_trim(struct file_cache *cache)
{
    int64_t long_ago_ms = clock_ms() - UNUSED_MS;

    for (struct cached_file *file = TAILQ_FIRST(&cache->files), *next; file; file = next) {
        next = TAILQ_NEXT(file, link);
        if (file->holders == 0 && (cache->bytes > cache->limit_bytes || file->used_ms < long_ago_ms))
            drop(cache, file);
    }
}

void file_cache_free(struct file_cache *cache)
{
    for (struct cached_file *file = TAILQ_FIRST(&cache->files), *next; file; file = next) {
        next = TAILQ_NEXT(file, link);
        drop(cache, file);
    }
}
