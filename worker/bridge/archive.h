/* Opens zip archives for SQL, which cannot inflate. They are untrusted, and are never written to disk. */
#pragma once

#include "common/buf.h"

#include <stdint.h>

/* What all the archives together may still come to. */
struct archive_limits {
    int64_t bytes, files;
    size_t json_bytes;
};

/*
 * Appends {"files", "bytes", "small_bytes", "count"} or {"error"} as JSON, with files in the form of the argument
 * "files", and takes the archive off the limits. Returns false if it gave up because the JSON passed json_bytes.
 */
bool archive_open(struct span zip, struct archive_limits *left, struct buf *json);

/* The same for several, each of which is a key and a zip with their lengths before them. Appends {key: archive}. */
bool archives_open(struct span archives, struct archive_limits limits, struct buf *json);

/* More than the JSON of any archives within these limits, if their paths are of a length that SQL accepts. */
size_t archives_most_json_bytes(struct archive_limits limits);
