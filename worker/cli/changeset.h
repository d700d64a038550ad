/* What a run would do to the folder that it was given. */
#pragma once

#include "cli/api.h"

enum action {
    DELETE,
    MODIFY,
    ADD,
    NOT_RETURNED
};

struct edit {
    enum action action;
    const char *path, *reason;
    struct span before, after;
    bool was_executable, executable;
};

/* Its edits are in the order of enum action, so deletions come first. */
struct changeset {
    cJSON *changes;
    struct buf *contents; /* before and after, for each edit */
    struct edit *edits;
    size_t count, applicable; /* the applicable ones are at the front */
    bool failed;
    bool withholds_content; /* a refused path may have held data, which a link or a pipe does not */
};

#define AUTO_CHANGESET __attribute__((cleanup(changeset_free))) struct changeset

/* Fails for a run whose program did not reach its exit, since its changes were never collected. */
int changeset_read(struct api *api, const char *run_id, struct changeset *out, struct error *err);
void changeset_free(struct changeset *changeset);
