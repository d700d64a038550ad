#include "common/buf.h"

#include <endian.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct span span_of(const char *text)
{
    return (struct span){text, text ? strlen(text) : 0};
}

bool span_equal(struct span a, struct span b)
{
    return a.length == b.length && (a.length == 0 || memcmp(a.data, b.data, a.length) == 0);
}

bool span_is(struct span span, const char *text)
{
    return span_equal(span, span_of(text));
}

bool span_starts(struct span span, const char *prefix)
{
    size_t length = strlen(prefix);

    return span.length >= length && span_is((struct span){span.data, length}, prefix);
}

bool span_ends(struct span span, const char *suffix)
{
    size_t length = strlen(suffix);

    return span.length >= length && span_is((struct span){span.data + span.length - length, length}, suffix);
}

char *span_string(struct span span)
{
    return mem_checked(strndup(span.data ? span.data : "", span.length));
}

int span_compare(struct span a, struct span b)
{
    size_t shared = a.length < b.length ? a.length : b.length;
    int order = shared > 0 ? memcmp(a.data, b.data, shared) : 0;

    return order != 0 ? order : (a.length > b.length) - (a.length < b.length);
}

bool span_take_sized(struct span *rest, struct span *out)
{
    uint32_t length;

    if (rest->length < sizeof length)
        return false;
    memcpy(&length, rest->data, sizeof length);
    length = be32toh(length);
    if (length > rest->length - sizeof length)
        return false;
    *out = (struct span){rest->data + sizeof length, length};
    *rest = (struct span){out->data + length, rest->length - sizeof length - length};
    return true;
}

bool span_next_line(struct span *rest, struct span *line)
{
    const char *end;
    size_t taken;

    if (rest->length == 0)
        return false;
    end = memchr(rest->data, '\n', rest->length);
    *line = (struct span){rest->data, end ? (size_t)(end - rest->data) : rest->length};
    taken = line->length + (end ? 1 : 0);
    *rest = (struct span){rest->data + taken, rest->length - taken};
    return true;
}

void buf_append(struct buf *buf, const void *data, size_t length)
{
    size_t needed = buf->length + length + 1;

    if (!buf->data || needed > buf->capacity) {
        buf->capacity = needed > 2 * buf->capacity ? needed : 2 * buf->capacity;
        buf->data = mem_checked(realloc(buf->data, buf->capacity));
    }
    if (length > 0)
        memcpy(buf->data + buf->length, data, length);
    buf->length += length;
    buf->data[buf->length] = '\0';
}

void buf_add(struct buf *buf, struct span span)
{
    buf_append(buf, span.data, span.length);
}

void buf_printf(struct buf *buf, const char *format, ...)
{
    va_list arguments;
    char *text = NULL;
    int length;

    va_start(arguments, format);
    length = vasprintf(&text, format, arguments);
    va_end(arguments);
    buf_append(buf, mem_checked(length < 0 ? NULL : text), (size_t)length);
    free(text);
}

void buf_drop_front(struct buf *buf, size_t length)
{
    if (length == 0)
        return;
    buf->length -= length;
    memmove(buf->data, buf->data + length, buf->length + 1);
}

void buf_free(struct buf *buf)
{
    free(buf->data);
    *buf = (struct buf){0};
}

struct span buf_span(const struct buf *buf)
{
    return (struct span){buf->data ? buf->data : "", buf->length};
}

struct buf buf_take(struct buf *buf)
{
    struct buf taken = *buf;

    *buf = (struct buf){0};
    return taken;
}

void strings_adopt(struct strings *strings, char *text)
{
    strings->items = mem_checked(reallocarray(strings->items, strings->count + 2, sizeof *strings->items));
    strings->items[strings->count++] = text;
    strings->items[strings->count] = NULL;
}

void strings_add(struct strings *strings, const char *text)
{
    strings_adopt(strings, mem_string(text));
}

bool strings_has(const struct strings *strings, const char *text)
{
    for (size_t i = 0; i < strings->count; i++)
        if (strcmp(strings->items[i], text) == 0)
            return true;
    return false;
}

static int compare_strings(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void strings_sort(struct strings *strings)
{
    if (strings->count > 0)
        qsort(strings->items, strings->count, sizeof *strings->items, compare_strings);
}

void strings_free(struct strings *strings)
{
    for (size_t i = 0; i < strings->count; i++)
        free(strings->items[i]);
    free(strings->items);
    *strings = (struct strings){0};
}

bool strings_sorted_has(const struct strings *strings, const char *text)
{
    return strings->count > 0 &&
           bsearch(&text, strings->items, strings->count, sizeof *strings->items, compare_strings);
}
