/* Writes the job's files into /workspace, and remembers how each was left. */
#pragma once

#include "protocol.h"

#include <stdbool.h>
#include <stddef.h>
#include <sys/stat.h>

/* A path that the workspace had when the program started. */
struct given {
    struct given *next; /* the one that was made before it, so a folder comes after all that it holds */
    char *path;
    char *hard_link; /* "" if it has one name */
    struct frame_file head;
    struct stat status;
    bool leads_out; /* it is a link to something outside the workspace */
    bool seen;      /* it is still there at the end */
};

/* Writes the file in a FRAME_FILE of length bytes. */
void workspace_receive(size_t length);

/* Call once, after the last file. Gives each path its mode and time. Any later change to one shows in its status. */
void workspace_settle(void);

/* The last path that was made. */
struct given *workspace_given(void);

/* NULL if the path was not given. */
struct given *workspace_find(const char *path);
