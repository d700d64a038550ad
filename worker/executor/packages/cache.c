#include "executor/packages/cache.h"

#include "common/files.h"
#include "common/log.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define DRAFT ".draft"
#define LINK ".link"

struct entry {
    const char *id;
    int64_t bytes;
    struct timespec used;
};

static int open_manifest(const char *store, const char *id)
{
    AUTO_FREE char *path = mem_printf("%s/%s/manifest.json", store, id);

    return open(path, O_RDONLY | O_CLOEXEC);
}

static cJSON *read_manifest(int fd)
{
    AUTO_BUF text = {0};
    struct error ignored;

    return fd < 0 || file_read_fd(fd, "a manifest", 4 << 20, &text, &ignored) < 0 ? NULL
                                                                                  : json_parse(text.data, &ignored);
}

/* Locks it, unless it is locked already or was removed after it was opened. */
static bool lock_live(int fd, int how)
{
    struct stat status;

    return fd >= 0 && flock(fd, how | LOCK_NB) == 0 && fstat(fd, &status) == 0 && status.st_nlink > 0;
}

/* Gives the id that a set's link names, and when that was made. */
static bool read_link(const char *store, const char *key, char id[SHA256_HEX_SIZE], time_t *made)
{
    AUTO_FREE char *path = mem_printf("%s/%s" LINK, store, key);
    struct stat status;

    id[SHA256_HEX_SIZE - 1] = '\0';
    if (lstat(path, &status) < 0 || readlink(path, id, SHA256_HEX_SIZE - 1) != SHA256_HEX_SIZE - 1)
        return false;
    *made = status.st_mtime;
    return true;
}

bool cache_use(const char *store, const char *key, struct layer *layer)
{
    AUTO_JSON *manifest = NULL;
    time_t made;

    if (!read_link(store, key, layer->id, &made))
        return false;
    layer->fd = open_manifest(store, layer->id);
    manifest = lock_live(layer->fd, LOCK_SH) ? read_manifest(layer->fd) : NULL;
    layer->installed = cJSON_DetachItemFromObjectCaseSensitive(manifest, "installed");
    layer->age_s = time(NULL) - made;
    layer->last_eviction_ms = json_integer(manifest, "last_eviction_ms", 0);
    if (layer->installed)
        futimens(layer->fd, NULL);
    else
        mem_close(&layer->fd);
    return layer->installed != NULL;
}

void cache_release(struct layer *layer)
{
    if (layer->installed)
        mem_close(&layer->fd);
    json_release(&layer->installed);
}

char *cache_draft_path(const char *store, const char *key)
{
    return mem_printf("%s/%s" DRAFT, store, key);
}

int cache_begin(const char *store, const char *key, int *lock, struct error *err)
{
    AUTO_FREE char *draft = cache_draft_path(store, key);
    AUTO_FREE char *files = mem_printf("%s/files", draft);

    if (folder_make(draft, 0755, err) < 0)
        return -1;
    *lock = open(draft, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (!lock_live(*lock, LOCK_EX)) {
        mem_close(lock);
        return 0;
    }
    folder_remove(files);
    return 1;
}

int cache_commit(const char *store, const char *key, int lock, const cJSON *installed, int64_t bytes,
                 int64_t last_eviction_ms, struct error *err)
{
    AUTO_FREE char *draft = cache_draft_path(store, key);
    AUTO_FREE char *path = mem_printf("%s/manifest.json", draft);
    AUTO_FREE char *files = mem_printf("%s/files", draft);
    AUTO_FREE char *link = mem_printf("%s/%s" LINK, store, key);
    AUTO_JSON *manifest = cJSON_CreateObject();
    AUTO_FREE char *secret = crypto_secret();
    AUTO_FREE char *final = NULL;
    AUTO_FREE char *text = NULL;
    char id[SHA256_HEX_SIZE];

    crypto_sha256_hex((struct span[]){span_of(secret)}, 1, id);
    final = mem_printf("%s/%s", store, id);
    json_add_text(manifest, "key", key);
    json_add_integer(manifest, "bytes", bytes);
    json_add_integer(manifest, "last_eviction_ms", last_eviction_ms);
    cJSON_AddItemToObject(manifest, "installed", cJSON_Duplicate(installed, true));
    text = json_print(manifest);
    /* A set that the image satisfies has no files. */
    if (folder_make(files, 0755, err) < 0 || file_write(path, span_of(text), err) < 0)
        return -1;
    /* The link comes first, since a layer that has none may be evicted at once. */
    if (syncfs(lock) < 0 || (unlink(link) < 0 && errno != ENOENT) || symlink(id, link) < 0 || rename(draft, final) < 0)
        return error_errno(err, "could not store the layer %s", final);
    return 0;
}

/* Whether its set's link still names this layer. */
static bool is_newest(const char *store, const char *id, const cJSON *manifest)
{
    char named[SHA256_HEX_SIZE];
    time_t made;

    return json_string(manifest, "key") && read_link(store, json_string(manifest, "key"), named, &made) &&
           strcmp(named, id) == 0;
}

/* The manifest goes first: without it nothing will use the folder, and the next eviction finishes the job. */
static bool remove_layer(const char *store, const char *id)
{
    AUTO_CLOSE int fd = open_manifest(store, id);
    AUTO_JSON *manifest = read_manifest(fd);
    AUTO_FREE char *folder = mem_printf("%s/%s", store, id);
    AUTO_FREE char *path = mem_printf("%s/manifest.json", folder);

    if (fd >= 0 && (!lock_live(fd, LOCK_EX) || unlink(path) < 0))
        return false;
    if (is_newest(store, id, manifest)) {
        AUTO_FREE char *link = mem_printf("%s/%s" LINK, store, json_string(manifest, "key"));

        unlink(link);
    }
    folder_remove(folder);
    log_info("evicted the layer %s", id);
    return true;
}

static void remove_if_abandoned(const char *store, const char *name)
{
    AUTO_FREE char *path = mem_printf("%s/%s", store, name);
    AUTO_CLOSE int lock = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (lock_live(lock, LOCK_EX))
        folder_remove(path);
}

/* A layer that has been replaced, or has no readable manifest, is given a size of -1. */
static struct entry examine(const char *store, const char *id)
{
    AUTO_CLOSE int fd = open_manifest(store, id);
    AUTO_JSON *manifest = read_manifest(fd);
    struct stat status;

    if (!is_newest(store, id, manifest) || fstat(fd, &status) < 0)
        return (struct entry){.id = id, .bytes = -1};
    return (struct entry){id, json_integer(manifest, "bytes", -1), status.st_mtim};
}

static int newest_first(const void *a, const void *b)
{
    struct timespec x = ((const struct entry *)a)->used, y = ((const struct entry *)b)->used;

    return x.tv_sec != y.tv_sec ? (x.tv_sec < y.tv_sec) - (x.tv_sec > y.tv_sec)
                                : (x.tv_nsec < y.tv_nsec) - (x.tv_nsec > y.tv_nsec);
}

void cache_evict(const char *store, int64_t most_bytes)
{
    AUTO_FREE struct entry *entries = NULL;
    AUTO_STRINGS names = {0};
    struct error ignored;
    int64_t total = 0;
    size_t count = 0;

    folder_list(store, &names, &ignored);
    entries = mem_zeroed(names.count * sizeof *entries);
    for (size_t i = 0; i < names.count; i++) {
        const char *name = names.items[i];

        if (strspn(name, "0123456789abcdef") != SHA256_HEX_SIZE - 1)
            continue; /* not ours */
        if (strcmp(name + SHA256_HEX_SIZE - 1, DRAFT) == 0)
            remove_if_abandoned(store, name);
        else if (name[SHA256_HEX_SIZE - 1] == '\0')
            entries[count++] = examine(store, name);
    }
    qsort(entries, count, sizeof *entries, newest_first);
    /* The newest stays whatever its size: somebody is waiting for it. */
    for (size_t i = 0; i < count; i++) {
        bool over = i > 0 && total + entries[i].bytes > most_bytes;

        if (!((over || entries[i].bytes < 0) && remove_layer(store, entries[i].id)))
            total += entries[i].bytes;
    }
}
