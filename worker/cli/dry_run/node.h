/*
 * What is at one path of a user's folder: reading it, making it, and changing it in place. Every path is walked from
 * the folder's descriptor one name at a time, following no link. The functions that return int give -1 with errno set.
 */
#pragma once

#include "common/buf.h"

#include <stdint.h>
#include <sys/stat.h>

#define NS_PER_S 1000000000LL
#define SET_ID_BITS (S_ISUID | S_ISGID)

enum node_type {
    NODE_NONE,
    NODE_FILE,
    NODE_LINK,
    NODE_FOLDER,
    NODE_SPECIAL
};

struct node {
    enum node_type type;
    mode_t mode;
    int64_t mtime_ns;
    uid_t owner; /* -1 for whoever makes it; so is group */
    gid_t group;
    char *identity;     /* the same for all the names of one inode */
    struct buf content; /* a file's bytes, or a link's target */
    struct buf xattrs;  /* its user attributes and ACLs: names and values in turn, each after its length */
};

#define AUTO_NODE __attribute__((cleanup(node_free))) struct node

void node_free(struct node *node);
struct node node_copy(const struct node *node);

int64_t node_mtime_ns(const struct stat *status);
int64_t node_now_ns(void);

/* Opens the folder that holds the path, for use with basename(path). */
int node_open_parent(int folder, const char *path);

/* Reads all but a file's bytes. A path that is missing, or that leads through a file or a link, has NODE_NONE. */
int node_examine(int folder, const char *path, struct node *out);

/* Whether the path has this type and content. A file that its mode keeps us from reading goes by its size and time. */
bool node_is_at(int folder, const char *path, const struct node *node);

/* Whether the file at the path is this node's content, cut short or whole. */
bool node_starts_at(int folder, const char *path, const struct node *node);

/* Adds the names in a folder. */
int node_list(int folder, const char *path, struct strings *names);

/* Makes it at a path that is free. A folder is left open to its owner, until node_update gives it its mode. */
int node_make(int folder, const char *path, const struct node *node);

/* Gives what is at the path this content, mode and time, keeping its inode. */
int node_update(int folder, const char *path, const struct node *node);

/* Lets its owner add to and remove from a folder, whatever its mode. */
int node_unlock(int folder, const char *path);

/* Renames, but never over something else. */
int node_move(int from_folder, const char *from, int to_folder, const char *to);
