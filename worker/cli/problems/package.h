/* The files of a problem as someone keeps it: a folder, or a zip of one. */
#pragma once

#include "common/buf.h"

struct zip;

struct package {
    struct strings paths; /* relative, in natural order, with nothing that a Mac or git has added */
    char *root;           /* what comes before them: the folder, or a zip's own top folder; it may be "" */
    struct zip *zip;      /* NULL for a folder */
};

int package_open(struct package *package, const char *path, struct error *err);
void package_close(struct package *package);

/* The path as the package spells it, whatever the case of its letters; or NULL. */
const char *package_find(const struct package *package, const char *path);

/* The first path that begins so, or NULL. */
const char *package_find_under(const struct package *package, const char *prefix);

/* Reads into an empty buffer. Text gets plain newlines and a last one, and loses a byte-order mark; UTF-16 becomes
 * UTF-8. */
int package_read(const struct package *package, const char *path, struct buf *out, struct error *err);
