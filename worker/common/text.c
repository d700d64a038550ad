#include "common/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

#define UTF8_MARK "\xef\xbb\xbf"
#define REPLACEMENT "\xef\xbf\xbd" /* U+FFFD */
#define CHARACTER_MAX_BYTES 4
#define FIRST_LEAD_BYTE 0xc2 /* these two bound the bytes that begin a character of several */
#define LAST_LEAD_BYTE 0xf4
#define ESCAPE_COLUMNS 4 /* of a byte that is shown as \xNN */

/* Decodes the first character, and returns its length. An ill-formed byte has a length of 1, and the code -1. */
static size_t decode(const char *bytes, size_t available, int32_t *code)
{
    ssize_t length = utf8proc_iterate((const uint8_t *)bytes, (ssize_t)available, code);

    return length > 0 ? (size_t)length : 1;
}

/* How many of these bytes, which do not begin with a whole character, are a possible start of one. */
static size_t partial_length(const char *bytes, size_t available)
{
    int32_t code;

    for (size_t length = available < CHARACTER_MAX_BYTES ? available : CHARACTER_MAX_BYTES - 1; length > 1; length--) {
        /* From the third byte on, any continuation byte will do, so a start is possible if padding completes it. */
        char padded[] = "\x80\x80\x80\x80";

        memcpy(padded, bytes, length);
        if (decode(padded, CHARACTER_MAX_BYTES, &code) > length)
            return length;
    }
    return (uint8_t)bytes[0] >= FIRST_LEAD_BYTE && (uint8_t)bytes[0] <= LAST_LEAD_BYTE;
}

static size_t valid_prefix(struct span bytes)
{
    size_t at = 0;

    while (at < bytes.length) {
        int32_t code = (uint8_t)bytes.data[at];
        size_t length = code < 0x80 ? 1 : decode(bytes.data + at, bytes.length - at, &code);

        if (code <= 0)
            break;
        at += length;
    }
    return at;
}

/* False for an ill-formed byte, a control character, and the bidirectional embeddings, overrides and isolates. */
static bool is_printable(int32_t code)
{
    bool reorders_text = (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);

    return code >= 0 && utf8proc_category(code) != UTF8PROC_CATEGORY_CC && !reorders_text;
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
    int32_t code = ' ';

    for (size_t at = 0; at < bytes.length && is_printable(code);)
        at += decode(bytes.data + at, bytes.length - at, &code);
    return is_printable(code);
}

size_t text_repair(struct buf *out, struct span bytes, bool final)
{
    size_t at = 0;

    for (;;) {
        size_t length = valid_prefix((struct span){bytes.data + at, bytes.length - at});

        buf_append(out, bytes.data + at, length);
        at += length;
        if (at == bytes.length)
            return at;
        length = partial_length(bytes.data + at, bytes.length - at);
        if (at + length == bytes.length && !final)
            return at;
        buf_add(out, span_of(REPLACEMENT));
        at += length > 0 ? length : 1;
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
        size_t colour = mode == SHOW_OUTPUT ? colour_length((struct span){c, bytes.length - at}) : 0;
        int32_t code;

        length = colour > 0 ? colour : decode(c, bytes.length - at, &code);
        if (colour > 0 || is_printable(code) || (mode >= SHOW_LINES && (*c == '\n' || *c == '\t')) ||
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

int text_columns(const char *text)
{
    int columns = 0;

    for (size_t left = strlen(text), length; left > 0; text += length, left -= length) {
        int32_t code;

        length = decode(text, left, &code);
        columns += is_printable(code) ? utf8proc_charwidth(code) : ESCAPE_COLUMNS * (int)length;
    }
    return columns;
}
