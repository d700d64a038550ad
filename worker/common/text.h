/* UTF-8: checking it, repairing it, and showing it on a terminal. */
#pragma once

#include "common/buf.h"

#include <stdint.h>
#include <stdio.h>

enum byte_order_mark {
    MARK_NONE,
    MARK_UTF8,
    MARK_UTF16
};

enum show_mode {
    SHOW_ONE_LINE, /* every control character is escaped */
    SHOW_LINES,    /* the same, except newline and tab */
    SHOW_OUTPUT,   /* as SHOW_LINES, and carriage returns and colour sequences pass too */
};

/* Copies as much as fits, and always ends in NUL. */
void text_copy(char *to, size_t size, const char *from);

/* Parses a whole decimal number. False if there is anything else, or it is out of range. */
bool text_number(const char *text, int64_t least, int64_t most, int64_t *out);

/* True for UTF-8 without NUL: what PostgreSQL takes as text. */
bool text_is_valid(struct span bytes);

/* True for valid text without control characters. */
bool text_is_plain(struct span bytes);

/*
 * Appends bytes with each NUL and each maximal ill-formed sequence replaced by U+FFFD. Unless final, stops before a
 * character that is cut off at the end. Returns the number of bytes used.
 */
size_t text_repair(struct buf *out, struct span bytes, bool final);

enum byte_order_mark text_byte_order_mark(struct span bytes);

/* Removes a byte-order mark and the CR of each CRLF, in place. In a text with no LF, each CR becomes one. */
void text_to_unix(struct buf *text);

/* Writes untrusted bytes so that they cannot act on a terminal. */
void text_show_span(FILE *out, struct span bytes, enum show_mode mode);
void text_show(FILE *out, const char *text, enum show_mode mode);

/* How many of a terminal's columns text_show fills with this text, under SHOW_ONE_LINE. */
int text_columns(const char *text);
