/* Walks a user's folder, and decides for each path whether its copy has it, or only a stand-in for it. */
#pragma once

#include "cli/command.h"

#include <sys/stat.h>

enum left_out {
    COPIED,
    LEFT_IGNORED,
    LEFT_GIT,
    LEFT_CREDENTIAL,
    LEFT_SPECIAL,
    LEFT_UNREADABLE
};

struct item {
    char *path;    /* "." for the folder itself, which is the first item */
    size_t parent; /* the place of its folder, which comes before it */
    struct stat status;
    struct buf content; /* a copied file's bytes, or a link's target as the sandbox will have it */
    enum left_out left_out;
    bool is_incomplete; /* a folder that holds names which are not among the items */
};

struct survey {
    struct item *items;
    size_t count, capacity;
    struct strings odd_paths; /* those that no workspace can have */
};

#define AUTO_SURVEY __attribute__((cleanup(survey_free))) struct survey

/*
 * root is the folder's full path. The call's --include patterns bring back what would be left out, and the file at the
 * path script, if that is not NULL, is always copied. A folder that is left out is among the items, and what it holds
 * is not, unless survey_add_left_out follows.
 */
int survey_take(const struct call *call, const char *root, const char *script, struct survey *out, struct error *err);

/* Adds what the left-out folders hold, the outermost first, as far as a fixed number of items allows. */
void survey_add_left_out(struct survey *survey, const char *root);

void survey_free(struct survey *survey);
