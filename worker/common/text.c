#include "common/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define UTF8_MARK "\xef\xbb\xbf"
#define REPLACEMENT "\xef\xbf\xbd"

enum form {
    WHOLE,
    BAD,
    CUT_OFF
};

/* Measures the character at the front of at least one byte, by table 3-7 of the Unicode standard. */
static enum form measure(const char *bytes, size_t available, size_t *length)
{
    const unsigned char *c = (const unsigned char *)bytes;
    size_t wanted = c[0] >= 0xf0 ? 4 : c[0] >= 0xe0 ? 3 : 2;
    unsigned low = c[0] == 0xe0 ? 0xa0 : c[0] == 0xf0 ? 0x90 : 0x80;
    unsigned high = c[0] == 0xed ? 0x9f : c[0] == 0xf4 ? 0x8f : 0xbf;

    *length = 1;
    if (c[0] < 0xc2 || c[0] > 0xf4)
        return c[0] > 0 && c[0] < 0x80 ? WHOLE : BAD;
    for (; *length < wanted; ++*length, low = 0x80, high = 0xbf) {
        if (*length == available)
            return CUT_OFF;
        if (c[*length] < low || c[*length] > high)
            return BAD;
    }
    return WHOLE;
}

static size_t valid_prefix(struct span bytes)
{
    size_t at = 0, length;

    while (at < bytes.length) {
        if ((signed char)bytes.data[at] > 0)
            at++;
        else if (measure(bytes.data + at, bytes.length - at, &length) == WHOLE)
            at += length;
        else
            break;
    }
    return at;
}

/* C0, DEL, C1, and the marks that reorder text. */
static bool is_control(const char *character, size_t length)
{
    const unsigned char *c = (const unsigned char *)character;

    if (length == 1)
        return c[0] < 0x20 || c[0] == 0x7f;
    if (length == 2)
        return c[0] == 0xc2 && c[1] < 0xa0;
    return c[0] == 0xe2 &&
           ((c[1] == 0x80 && c[2] >= 0xaa && c[2] <= 0xae) || (c[1] == 0x81 && c[2] >= 0xa6 && c[2] <= 0xa9));
}

void text_copy(char *to, size_t size, const char *from)
{
    size_t length = strnlen(from, size - 1);

    memcpy(to, from, length);
    to[length] = '\0';
}

bool text_number(const char *text, int64_t least, int64_t most, int64_t *out)
{
    char *end;

    errno = 0;
    *out = strtoll(text, &end, 10);
    return errno == 0 && end != text && *end == '\0' && *out >= least && *out <= most;
}

bool text_is_valid(struct span bytes)
{
    return valid_prefix(bytes) == bytes.length;
}

bool text_is_plain(struct span bytes)
{
    for (size_t at = 0, length; at < bytes.length; at += length)
        if (measure(bytes.data + at, bytes.length - at, &length) != WHOLE || is_control(bytes.data + at, length))
            return false;
    return true;
}

size_t text_repair(struct buf *out, struct span bytes, bool final)
{
    size_t at = 0;

    for (;;) {
        size_t length = valid_prefix((struct span){bytes.data + at, bytes.length - at});

        buf_append(out, bytes.data + at, length);
        at += length;
        if (at == bytes.length || (measure(bytes.data + at, bytes.length - at, &length) == CUT_OFF && !final))
            return at;
        buf_add(out, span_of(REPLACEMENT));
        at += length;
    }
}

enum byte_order_mark text_byte_order_mark(struct span bytes)
{
    if (span_starts(bytes, "\xff\xfe") || span_starts(bytes, "\xfe\xff"))
        return MARK_UTF16;
    return span_starts(bytes, UTF8_MARK) ? MARK_UTF8 : MARK_NONE;
}

void text_to_unix(struct buf *text)
{
    bool only_cr = !memchr(buf_span(text).data, '\n', text->length);
    size_t kept = 0;

    for (size_t at = span_starts(buf_span(text), UTF8_MARK) ? strlen(UTF8_MARK) : 0; at < text->length; at++)
        if (only_cr && text->data[at] == '\r')
            text->data[kept++] = '\n';
        else if (text->data[at] != '\r' || text->data[at + 1] != '\n')
            text->data[kept++] = text->data[at];
    text->length = kept;
    buf_append(text, "", 0);
}

/* The length of the colour sequence at the front, or 0. */
static size_t colour_length(struct span bytes)
{
    size_t at = 2;

    if (!span_starts(bytes, "\033["))
        return 0;
    while (at < bytes.length && ((bytes.data[at] >= '0' && bytes.data[at] <= '9') || bytes.data[at] == ';'))
        at++;
    return at < bytes.length && bytes.data[at] == 'm' ? at + 1 : 0;
}

void text_show_span(FILE *out, struct span bytes, enum show_mode mode)
{
    for (size_t at = 0, length; at < bytes.length; at += length) {
        const char *c = bytes.data + at;
        bool shown = measure(c, bytes.length - at, &length) == WHOLE && !is_control(c, length);
        size_t colour = mode == SHOW_OUTPUT ? colour_length((struct span){c, bytes.length - at}) : 0;

        length = colour > 0 ? colour : length;
        if (shown || colour > 0 || (mode >= SHOW_LINES && (*c == '\n' || *c == '\t')) ||
            (mode == SHOW_OUTPUT && *c == '\r'))
            fwrite(c, 1, length, out);
        else
            for (size_t i = 0; i < length; i++)
                fprintf(out, "\\x%02x", (unsigned char)c[i]);
    }
}

void text_show(FILE *out, const char *text, enum show_mode mode)
{
    text_show_span(out, span_of(text), mode);
}
