#include "executor/grading/compare.h"

#include <ctype.h>
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define EXCERPT_BYTES 60
#define CONTEXT_BYTES 20
/* Room for any double in full. */
#define NUMBER_SIZE 400

static struct span take(struct span *rest, size_t length)
{
    struct span taken = {rest->data, length};

    *rest = (struct span){rest->data + length, rest->length - length};
    return taken;
}

/* Takes white space, or with is_space false, all up to the next. */
static struct span take_run(struct span *rest, bool is_space)
{
    size_t length = 0;

    while (length < rest->length && (isspace((unsigned char)rest->data[length]) != 0) == is_space)
        length++;
    return take(rest, length);
}

static size_t common_length(const struct comparison *how, struct span a, struct span b)
{
    size_t at = 0;

    while (at < a.length && at < b.length &&
           (a.data[at] == b.data[at] ||
            (how->ignore_case && tolower((unsigned char)a.data[at]) == tolower((unsigned char)b.data[at]))))
        at++;
    return at;
}

/* Only finite decimal numbers count, so "nan", "inf" and "0x10" are words. */
static bool read_number(struct span token, double *number)
{
    char text[NUMBER_SIZE], *end;

    if (token.length == 0 || token.length >= sizeof text)
        return false;
    memcpy(text, token.data, token.length);
    text[token.length] = '\0';
    *number = strtod(text, &end);
    return strspn(text, "+-.0123456789eE") == token.length && end == text + token.length && isfinite(*number);
}

static bool same_token(const struct comparison *how, struct span expected, struct span got)
{
    double wanted, number;

    if (expected.length == got.length && common_length(how, expected, got) == got.length)
        return true;
    return how->has_tolerance && read_number(expected, &wanted) && read_number(got, &number) &&
           fabs(number - wanted) <= MAX(how->absolute_tolerance, how->relative_tolerance * fabs(wanted));
}

/* Drops all up to the last newline, and returns how many there were. */
static size_t skip_lines(struct span *text)
{
    size_t count = 0;

    for (const char *end; (end = memchr(text->data, '\n', text->length)); count++)
        take(text, (size_t)(end - text->data) + 1);
    return count;
}

static bool same_space(const struct comparison *how, struct span expected, struct span got, bool is_last)
{
    if (how->spacing == BY_TOKENS || (how->spacing == BY_LINES && is_last))
        return true;
    if (how->spacing == BY_LINES && skip_lines(&expected) != skip_lines(&got))
        return false;
    return span_equal(expected, got);
}

/* Quotes the start of a text. With to_line_end, it stops after the first newline that follows anything else. */
static void add_excerpt(struct buf *out, struct span text, bool to_line_end)
{
    size_t at = 0;

    if (text.length == 0) {
        buf_printf(out, "the end of the output");
        return;
    }
    buf_printf(out, "\"");
    for (; at < MIN(text.length, EXCERPT_BYTES) &&
           !(to_line_end && isspace((unsigned char)text.data[at]) && strchr("\r\n", text.data[at]));
         at++) {
        unsigned char byte = (unsigned char)text.data[at];

        if (byte == '\n' || byte == '\r' || byte == '\t')
            buf_printf(out, "\\%c", byte == '\n' ? 'n' : byte == '\r' ? 'r' : 't');
        else if (iscntrl(byte))
            buf_printf(out, "\\x%02x", byte);
        else
            buf_append(out, &byte, 1);
    }
    buf_printf(out, at == EXCERPT_BYTES && at < text.length ? "...\"" : "\"");
}

/* expected and got are what is left of each from where they differ. */
static void describe(const struct comparison *how, struct span whole, struct span expected, struct span got,
                     bool in_token, struct buf *difference)
{
    size_t common = common_length(how, expected, got), skipped = common > CONTEXT_BYTES ? common - CONTEXT_BYTES : 0;
    struct span before = {whole.data, (size_t)(got.data - whole.data) + skipped};
    size_t line = skip_lines(&before) + 1;

    take(&expected, skipped);
    take(&got, skipped);
    buf_printf(difference, "Line %zu, column %zu: expected ", line, before.length + 1);
    add_excerpt(difference, expected, in_token);
    buf_printf(difference, ", got ");
    add_excerpt(difference, got, in_token);
    buf_printf(difference, ".");
}

bool compare_output(const struct comparison *how, struct span expected, struct span got, struct buf *difference)
{
    const struct span whole = got;

    if (span_equal(expected, got))
        return true;
    if (how->spacing != BY_BYTES && span_starts(expected, "\xef\xbb\xbf") && !span_starts(got, "\xef\xbb\xbf"))
        take(&expected, 3);
    for (;;) {
        const struct span from_space[] = {expected, got};
        const struct span spaces[] = {take_run(&expected, true), take_run(&got, true)};
        const struct span from_token[] = {expected, got};
        const struct span tokens[] = {take_run(&expected, false), take_run(&got, false)};
        bool is_last = tokens[0].length == 0 && tokens[1].length == 0;

        if (!same_token(how, tokens[0], tokens[1])) {
            describe(how, whole, from_token[0], from_token[1], true, difference);
            return false;
        }
        if (!same_space(how, spaces[0], spaces[1], is_last)) {
            describe(how, whole, from_space[0], from_space[1], false, difference);
            return false;
        }
        if (is_last)
            return true;
    }
}

static bool is_punctuation(char byte)
{
    return byte != '\0' && strchr("[]{},: \"", byte);
}

/* A string with its quotes, one mark of punctuation, or a number or a word. */
static struct span take_json_token(struct span *rest)
{
    size_t length = 1;

    take_run(rest, true);
    if (rest->length > 0 && rest->data[0] == '"') {
        while (length < rest->length && rest->data[length] != '"')
            length += rest->data[length] == '\\' ? 2 : 1;
        length++;
    } else if (rest->length > 0 && !is_punctuation(rest->data[0])) {
        while (length < rest->length && !is_punctuation(rest->data[length]))
            length++;
    }
    return take(rest, MIN(length, rest->length));
}

/* A whole number's sign and digits, with no ".0" after them. It has no data if the token is anything else. */
static struct span whole_number(struct span token)
{
    size_t end = span_starts(token, "-"), at;

    while (end < token.length && isdigit((unsigned char)token.data[end]))
        end++;
    for (at = end + (end < token.length && token.data[end] == '.'); at < token.length && token.data[at] == '0';)
        at++;
    if (at < token.length || end == span_starts(token, "-"))
        return (struct span){0};
    token.length = end;
    return span_is(token, "-0") ? span_of("0") : token;
}

/* The expected one is as jsonb writes it, which is never with an exponent. */
static bool same_number(struct span expected, struct span got)
{
    struct span digits = whole_number(expected);
    char in_full[NUMBER_SIZE];
    double wanted, number;

    if (digits.data && whole_number(got).data)
        return span_equal(digits, whole_number(got));
    if (!read_number(expected, &wanted) || !read_number(got, &number) || wanted != number)
        return false;
    /* Many long whole numbers round to one double, which equals only the one that it is, or that it is written as. */
    snprintf(in_full, sizeof in_full, "%.0f", number);
    if (!digits.data || span_is(digits, in_full))
        return true;
    while (span_ends(digits, "0"))
        digits.length--;
    return digits.length <= DBL_DIG;
}

static void add_value(struct buf *out, struct span whole, const char *difference)
{
    size_t at = (size_t)(difference - whole.data), skipped = at > EXCERPT_BYTES ? at - CONTEXT_BYTES : 0;
    size_t length = MIN(whole.length - skipped, 2 * EXCERPT_BYTES);

    buf_printf(out, "%s", skipped > 0 ? "..." : "");
    buf_append(out, whole.data + skipped, length);
    buf_printf(out, "%s", skipped + length < whole.length ? "..." : "");
}

bool compare_values(const struct comparison *how, struct span expected, struct span got, struct buf *difference)
{
    struct span rest[] = {expected, got}, wanted, token;

    do {
        wanted = take_json_token(&rest[0]);
        token = take_json_token(&rest[1]);
    } while (wanted.length > 0 && (same_token(how, wanted, token) || same_number(wanted, token)));
    if (wanted.length == 0 && token.length == 0)
        return true;
    buf_printf(difference, "Expected ");
    add_value(difference, expected, wanted.data + common_length(how, wanted, token));
    buf_printf(difference, ", got ");
    add_value(difference, got, token.data + common_length(how, wanted, token));
    buf_printf(difference, ".");
    return false;
}
