#include "cli/statement.h"

#include <string.h>

struct scan {
    const char *quotes; /* those of the string that is open, or NULL */
    int depth;
    bool in_block;
};

static const char *opening_quotes(struct span rest)
{
    static const char *const all[] = {"\"\"\"", "'''", "\"", "'", "`"};

    for (size_t i = 0; i < COUNT(all); i++)
        if (span_starts(rest, all[i]))
            return all[i];
    return NULL;
}

/* Returns the line's last character that is not a space or in a comment. */
static char scan_line(struct scan *scan, struct span line)
{
    int depth_before = scan->depth;
    char last = '\0';

    for (size_t at = 0; at < line.length; at++) {
        struct span rest = {line.data + at, line.length - at};
        const char *quotes = scan->quotes ? scan->quotes : opening_quotes(rest);
        char next = line.data[at];

        if (!quotes && next == '#' && (at == 0 || line.data[at - 1] == ' '))
            break;
        if (!strchr(" \t\r", next))
            last = next;
        if (next == '\\' && at + 1 < line.length) {
            if (line.data[++at] != '\r')
                last = ' ';
        } else if (quotes && span_starts(rest, quotes)) {
            scan->quotes = scan->quotes ? NULL : quotes;
            at += strlen(quotes) - 1;
        } else if (!scan->quotes) {
            scan->depth += (next == '(' || next == '[' || next == '{') - (next == ')' || next == ']' || next == '}');
        }
    }
    if (scan->quotes && strlen(scan->quotes) == 1 && scan->quotes[0] != '`' && last != '\\') {
        scan->quotes = NULL;
        /* It is a mistake or a regular expression, in which brackets cannot be counted; unless it is in a comment. */
        if (!memmem(line.data, line.length, "//", 2))
            scan->depth = depth_before;
    }
    return last;
}

bool statement_is_whole(struct span text)
{
    struct scan scan = {0};
    char last = '\0';
    int empty_lines = 0;

    for (struct span line; span_next_line(&text, &line);) {
        bool is_decorator = !scan.quotes && span_starts(line, "@");

        last = scan_line(&scan, line);
        empty_lines = line.length == 0 || span_is(line, "\r") ? empty_lines + 1 : 0;
        scan.in_block = scan.in_block || is_decorator || (last == ':' && !scan.quotes && scan.depth <= 0);
    }
    return !scan.quotes && last != '\\' && (scan.depth > 0 ? empty_lines >= 2 : !scan.in_block || empty_lines > 0);
}
