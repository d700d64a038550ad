/* Bytes with a length: borrowed (span), owned and growing (buf), and lists of strings. All start as {0}. */
#pragma once

#include "common/mem.h"

#include <stdbool.h>

struct span {
    const char *data; /* NULL for an absent value */
    size_t length;
};

struct buf {
    char *data; /* followed by a NUL, once anything has been appended */
    size_t length, capacity;
};

struct strings {
    char **items; /* owned, and ending in NULL, once anything has been added */
    size_t count;
};

#define AUTO_BUF __attribute__((cleanup(buf_free))) struct buf
#define AUTO_STRINGS __attribute__((cleanup(strings_free))) struct strings

struct span span_of(const char *text);
bool span_equal(struct span a, struct span b);
bool span_is(struct span span, const char *text);
bool span_starts(struct span span, const char *prefix);
bool span_ends(struct span span, const char *suffix);
char *span_string(struct span span);

int span_compare(struct span a, struct span b);

/* Takes a big-endian 4-byte length, and that many bytes, from the front of *rest. False if they are not there. */
bool span_take_sized(struct span *rest, struct span *out);

/* Takes the next line, without its newline, from the front of *rest. False when nothing is left. */
bool span_next_line(struct span *rest, struct span *line);

void buf_append(struct buf *buf, const void *data, size_t length);
void buf_add(struct buf *buf, struct span span);
void buf_printf(struct buf *buf, const char *format, ...) PRINTF(2, 3);
void buf_drop_front(struct buf *buf, size_t length);
void buf_free(struct buf *buf);

/* Never absent: an empty buffer gives "". */
struct span buf_span(const struct buf *buf);

/* Hands over the contents, and leaves the buffer empty. */
struct buf buf_take(struct buf *buf);

void strings_add(struct strings *strings, const char *text);
void strings_adopt(struct strings *strings, char *text);
bool strings_has(const struct strings *strings, const char *text);
void strings_sort(struct strings *strings);
bool strings_sorted_has(const struct strings *strings, const char *text);
void strings_free(struct strings *strings);
