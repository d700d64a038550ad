#include "utf8.h"

#include "fuzz.h"

#include <string.h>

/* The length of the character at the front of at least one byte, or 0 if there is none. */
static size_t decode(struct span bytes, uint32_t *point)
{
    static const uint32_t least[] = {0, 1, 0x80, 0x800, 0x10000};
    const uint8_t *c = (const uint8_t *)bytes.data;
    size_t ones = 0, length;

    while (c[0] & (0x80 >> ones))
        ones++;
    length = ones > 0 ? ones : 1;
    if (ones == 1 || ones > 4 || length > bytes.length)
        return 0;
    *point = c[0] & (0x7fU >> ones);
    for (size_t i = 1; i < length; i++) {
        if (c[i] >> 6 != 2)
            return 0;
        *point = *point << 6 | (c[i] & 0x3fU);
    }
    return *point >= least[length] && *point <= 0x10ffff && (*point < 0xd800 || *point > 0xdfff) ? length : 0;
}

static bool is_control(uint32_t point)
{
    return point < 0x20 || (point >= 0x7f && point < 0xa0) || (point >= 0x202a && point <= 0x202e) ||
           (point >= 0x2066 && point <= 0x2069);
}

static bool decodes(struct span bytes, bool with_controls)
{
    while (bytes.length > 0) {
        uint32_t point;
        size_t length = decode(bytes, &point);

        if (length == 0 || (!with_controls && is_control(point)))
            return false;
        fuzz_take(&bytes, length);
    }
    return true;
}

bool utf8_is_text(struct span bytes)
{
    return decodes(bytes, true);
}

bool utf8_is_plain(struct span bytes)
{
    return decodes(bytes, false);
}

static bool begins_a_character(const char *bytes, size_t length)
{
    char padded[] = "\x80\x80\x80\x80";
    uint32_t point;

    memcpy(padded, bytes, length);
    return decode(BYTES(padded), &point) > 0;
}

void utf8_repair(struct buf *out, struct span bytes)
{
    while (bytes.length > 0) {
        uint32_t point;
        size_t length = decode(bytes, &point);

        if (length > 0) {
            buf_add(out, fuzz_take(&bytes, length));
            continue;
        }
        for (length = 1; length < 3 && length < bytes.length && begins_a_character(bytes.data, length + 1);)
            length++;
        buf_add(out, span_of("\xef\xbf\xbd"));
        fuzz_take(&bytes, length);
    }
}
