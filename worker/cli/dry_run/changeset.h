/* What a run did to its copy of a folder, as the API reports it. */
#pragma once

#include "cli/api.h"
#include "cli/dry_run/node.h"

#define UNSTATED_MODE ((mode_t)-1)
#define UNSTATED_TIME INT64_MIN

/* One path, before the run or after it. A task's changes, and files that were given as plain text, state no mode. */
struct side {
    enum node_type type;
    struct buf content;
    mode_t mode;
    bool executable;
};

struct edit {
    const char *path;
    struct side before, after;
    int64_t mtime_ns;
    const char *refusal;               /* why it was not returned, or NULL */
    const char *origin;                /* the path that its inode had at the start, or NULL */
    const char *hard_link;             /* the first of its paths, if it has several; or NULL */
    const char *moved_from, *moved_to; /* each may be NULL */
    const cJSON *details;              /* phrases for what else changed */
    bool is_minor;                     /* it is applied, but needs no mention */
    bool is_left_out;                  /* the copy had only a stand-in for it */
    bool is_chosen;                    /* it is to be applied */
};

struct changeset {
    cJSON *changes, *doubts, *executions;
    struct edit *edits; /* sorted by path */
    size_t count;
    const char *script; /* its entry point, or NULL */
    int64_t started_ns, finished_ns;
    bool is_dry_run, failed;
};

#define AUTO_CHANGESET __attribute__((cleanup(changeset_free))) struct changeset

/*
 * At first, every edit that can be applied is chosen. It fails for a run whose program did not reach its exit, since
 * its changes were never collected.
 */
int changeset_read(struct api *api, const char *run_id, struct changeset *out, struct error *err);
void changeset_free(struct changeset *changeset);

/* NULL if the path, which may be NULL, has no edit. */
struct edit *changeset_find(const struct changeset *changeset, const char *path);

/* The edits of what a folder holds are together. Returns the first, and sets how many there are. */
struct edit *changeset_beneath(const struct changeset *changeset, const char *folder, size_t *count);

/* The path of the folder that holds this one: "." at the top. The caller frees it. */
char *changeset_parent_path(const char *path);
