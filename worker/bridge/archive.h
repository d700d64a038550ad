/* Opens zip archives for SQL, which cannot inflate. They are untrusted, and are never written to disk. */
#pragma once

#include "common/json.h"

/*
 * Takes {most_bytes, most_files, archives: {key: base64}}, and returns {key: {files} or {error}}, with files in the
 * form of the argument "files". The limits are for all the archives together.
 */
cJSON *archives_open(const cJSON *wanted);

/* Opens one archive, and returns {files} or {error}. Subtracts its bytes and files from the two limits. */
cJSON *archive_open(struct span zip, int64_t *bytes_left, int64_t *files_left);
