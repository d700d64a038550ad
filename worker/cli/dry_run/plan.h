/* What each path of a user's folder is, and is to become. Undoing a plan is carrying it out with its sides swapped. */
#pragma once

#include "cli/dry_run/node.h"

struct step {
    char *path;
    struct node before, after; /* an inode that is kept, here or at another path, has the same identity on both sides */
};

/* It has a step for ".", and for the folder that holds each path whose inode comes or goes. */
struct plan {
    struct step *steps; /* once sorted, a folder comes before what it holds */
    size_t count, capacity;
};

#define AUTO_PLAN __attribute__((cleanup(plan_free))) struct plan

void plan_free(struct plan *plan);

/* The step is good until the next one is added. */
struct step *plan_add(struct plan *plan, const char *path);
void plan_sort(struct plan *plan);

/* In a sorted plan. NULL if the path has no step. */
struct step *plan_find(const struct plan *plan, const char *path);

/* Whether the path keeps its inode. A folder that stays a folder always does. */
bool plan_stays(const struct step *step);

void plan_reverse(struct plan *plan);

/* Adds a later plan's steps, so that the result goes from before the first to after the later. */
void plan_extend(struct plan *plan, const struct plan *later);

/* The first name in a folder that the plan does not remove, or NULL. The caller frees it. */
char *plan_first_kept_in(const struct plan *plan, int folder, const char *path);

/*
 * Fails unless each path still has the type, content and mode that the plan expects, and each folder that goes holds
 * nothing else. since ends the error's sentence. Times and attributes may differ, and the plan takes the present ones.
 */
int plan_check_folder(struct plan *plan, int folder, const char *since, struct error *err);
