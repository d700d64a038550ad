/* Text files as users save them. */
#pragma once

#include "common/buf.h"

/* Converts UTF-16 that has a byte-order mark to UTF-8, in place. name is for messages. */
int text_from_utf16(struct buf *text, const char *name, struct error *err);

/*
 * Reads a user's text file into an empty buffer; "-" is stdin. UTF-16 with a byte-order mark, which PowerShell writes,
 * becomes UTF-8. Any other file keeps its exact bytes, and one with a NUL is refused.
 */
int file_read_source(const char *path, size_t limit, struct buf *out, struct error *err);

/* The same, followed by text_to_unix: for a file whose exact bytes do not matter. */
int file_read_text(const char *path, size_t limit, struct buf *out, struct error *err);
