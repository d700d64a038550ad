/* A second opinion on UTF-8. It works from code points, where common/text.c works from a table of byte ranges. */
#pragma once

#include "common/buf.h"

/* True for UTF-8 without NUL. */
bool utf8_is_text(struct span bytes);

/* True for text without C0, DEL, C1 or the marks that reorder text. */
bool utf8_is_plain(struct span bytes);

/* Appends the bytes, with U+FFFD for each NUL and each maximal ill-formed sequence. */
void utf8_repair(struct buf *out, struct span bytes);
