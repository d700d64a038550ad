#include "common/text_file.h"

#include "common/files.h"
#include "common/text.h"

#include <iconv.h>
#include <stdint.h>
#include <string.h>
#include <unistd.h>

/* Converts the text in place. iconv takes the byte order from the mark, and drops the mark. */
int text_from_utf16(struct buf *text, const char *name, struct error *err)
{
    size_t in_left = text->length, size = 2 * text->length, out_left = size;
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    AUTO_FREE char *converted = mem_zeroed(size);
    char *in = text->data, *out = converted;

    if ((intptr_t)converter == -1)
        return error_errno(err, "could not convert %s from UTF-16", name);
    iconv(converter, &in, &in_left, &out, &out_left);
    iconv_close(converter);
    if (in_left > 0) {
        error_set(err, "%s begins as UTF-16, but is not valid UTF-16 at byte %zu", name, text->length - in_left);
        return error_hint(err, "Save it as UTF-8.");
    }
    text->length = 0;
    buf_append(text, converted, size - out_left);
    return 0;
}

int file_read_source(const char *path, size_t limit, struct buf *out, struct error *err)
{
    bool piped = strcmp(path, "-") == 0;
    const char *name = piped ? "standard input" : path;

    if ((piped ? file_read_fd(STDIN_FILENO, name, limit, out, err) : file_read(path, limit, out, err)) < 0 ||
        (text_byte_order_mark(buf_span(out)) == MARK_UTF16 && text_from_utf16(out, name, err) < 0))
        return -1;
    if (!memchr(out->data, '\0', out->length))
        return 0;
    error_set(err, "%s has NUL bytes: it is binary, or UTF-16 with no byte-order mark", name);
    return error_hint(err, "Save it as UTF-8.");
}

int file_read_text(const char *path, size_t limit, struct buf *out, struct error *err)
{
    if (file_read_source(path, limit, out, err) < 0)
        return -1;
    text_to_unix(out);
    return 0;
}
