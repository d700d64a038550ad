#include "cli/dry_run/diff.h"

#include "cli/dry_run/hunks.h"
#include "common/text.h"

#include <stdlib.h>
#include <unistd.h>

#define DELETED_LINES_SHOWN 5

#define PLAIN ""
#define BOLD "1"
#define RED "31"
#define GREEN "32"
#define YELLOW "33"
#define CYAN "36"

/* In the order in which they are shown. A move onto another file is of two kinds, since that file is lost. */
enum kind {
    DELETED,
    MODIFIED,
    ADDED,
    MOVED,
    REFUSED
};

static const struct {
    const char *word, *colour;
} kinds[] = {{"deleted", BOLD ";" RED}, {"modified", YELLOW}, {"added", GREEN}, {"moved", CYAN}, {"refused", CYAN}};

static bool is_set(const char *variable)
{
    return span_of(getenv(variable)).length > 0;
}

static void print_line(const char *colour, const char *prefix, struct span text, enum show_mode mode)
{
    bool coloured = colour[0] && !is_set("NO_COLOR") && (is_set("FORCE_COLOR") || isatty(STDOUT_FILENO));

    if (coloured)
        printf("\033[%sm", colour);
    fputs(prefix, stdout);
    text_show_span(stdout, text, mode);
    puts(coloured ? "\033[0m" : "");
}

/* A left-out folder that was moved or deleted speaks for all that it holds. */
static bool is_implied(const struct changeset *changeset, const struct edit *edit)
{
    AUTO_FREE char *path = edit->is_left_out ? changeset_parent_path(edit->path) : NULL;
    const struct edit *parent = changeset_find(changeset, path);

    return parent && (parent->is_left_out || parent->moved_from);
}

static bool is_of(enum kind kind, const struct changeset *changeset, const struct edit *edit, bool only_chosen)
{
    bool had_own = edit->before.type != NODE_NONE && !edit->moved_to;
    bool has_own = edit->after.type != NODE_NONE && !edit->moved_from;

    if (edit->is_minor || (only_chosen && !edit->is_chosen) || is_implied(changeset, edit))
        return false;
    if (edit->refusal)
        return kind == REFUSED;
    return kind == MOVED ? edit->moved_from != NULL
                         : kind != REFUSED && had_own == (kind != ADDED) && has_own == (kind != DELETED);
}

static size_t count_of(enum kind kind, const struct changeset *changeset, bool only_chosen)
{
    size_t count = 0;

    for (size_t i = 0; i < changeset->count; i++)
        count += is_of(kind, changeset, &changeset->edits[i], only_chosen);
    return count;
}

bool diff_has_lines(const struct changeset *changeset, bool only_chosen)
{
    for (enum kind kind = DELETED; kind < COUNT(kinds); kind++)
        if (count_of(kind, changeset, only_chosen) > 0)
            return true;
    return false;
}

static void print_path(enum kind kind, const struct edit *edit)
{
    const cJSON *details = kind == DELETED && edit->moved_from ? NULL : edit->details, *detail;
    AUTO_BUF line = {0};

    buf_printf(&line, "%-9s %s%s%s", kinds[kind].word, kind == MOVED ? edit->moved_from : "",
               kind == MOVED ? " -> " : "", edit->path);
    if (kind == DELETED && edit->moved_from)
        buf_printf(&line, " (replaced by %s)", edit->moved_from);
    cJSON_ArrayForEach (detail, details)
        buf_printf(&line, "%s%s%s", detail == details->child ? " (" : ", ",
                   cJSON_IsString(detail) ? detail->valuestring : "", detail->next ? "" : ")");
    if (edit->refusal)
        buf_printf(&line, ": %s", edit->refusal);
    print_line(kinds[kind].colour, "  ", buf_span(&line), SHOW_ONE_LINE);
}

void diff_summarise(const struct changeset *changeset, bool only_chosen)
{
    for (enum kind kind = DELETED; kind < COUNT(kinds); kind++) {
        size_t count = count_of(kind, changeset, only_chosen);

        if (kind <= ADDED || count > 0)
            printf("%s%zu %s", kind == DELETED ? "" : ", ", count, kinds[kind].word);
    }
    puts(".");
    for (enum kind kind = DELETED; kind < COUNT(kinds); kind++)
        for (size_t i = 0; i < changeset->count; i++)
            if (is_of(kind, changeset, &changeset->edits[i], only_chosen))
                print_path(kind, &changeset->edits[i]);
}

static void print_lines(struct span text, const char *colour, const char *prefix, size_t most)
{
    size_t count = 0;

    for (struct span line; span_next_line(&text, &line);)
        if (++count <= most)
            print_line(colour, prefix, line, SHOW_LINES);
    if (count > most)
        printf("(and %zu more lines)\n", count - most);
}

static void print_hunks(struct span rest)
{
    for (struct span line; span_next_line(&rest, &line);)
        print_line(span_starts(line, "-")   ? RED
                   : span_starts(line, "+") ? GREEN
                   : span_starts(line, "@") ? CYAN
                                            : PLAIN,
                   "", line, SHOW_LINES);
}

static struct span bytes_of(const struct side *side)
{
    return side->type == NODE_FILE ? buf_span(&side->content) : span_of("");
}

/* The bytes that a line of this kind goes from and to. */
static struct comparison sides_of(enum kind kind, const struct changeset *changeset, const struct edit *edit)
{
    const struct edit *source = kind == MOVED ? changeset_find(changeset, edit->moved_from) : edit;

    return (struct comparison){.before = kind == ADDED || !source ? span_of("") : bytes_of(&source->before),
                               .after = kind == DELETED ? span_of("") : bytes_of(&edit->after)};
}

static bool is_text(struct comparison sides)
{
    return text_is_valid(sides.before) && text_is_valid(sides.after);
}

static bool has_new_line_endings(const struct edit *edit)
{
    const cJSON *detail;

    cJSON_ArrayForEach (detail, edit->details)
        if (span_starts(span_of(cJSON_GetStringValue(detail)), "line endings"))
            return true;
    return false;
}

/* The list keeps the copy. */
static struct span without_carriage_returns(struct span text, struct strings *copies)
{
    AUTO_BUF copy = {0};

    for (size_t i = 0; i < text.length; i++)
        buf_append(&copy, &text.data[i], text.data[i] != '\r' || i + 1 == text.length || text.data[i + 1] != '\n');
    strings_add(copies, buf_span(&copy).data);
    return span_of(copies->items[copies->count - 1]);
}

/* The summary has said if line endings changed, so the hunks show only what else did. */
static struct comparison to_compare(const struct changeset *changeset, const struct edit *edit, struct strings *copies)
{
    enum kind kind = edit->moved_from ? MOVED : MODIFIED;
    struct comparison sides = sides_of(kind, changeset, edit);

    if (!is_of(kind, changeset, edit, false) || !is_text(sides))
        return (struct comparison){.before = span_of(""), .after = span_of("")};
    if (!has_new_line_endings(edit))
        return sides;
    return (struct comparison){.before = without_carriage_returns(sides.before, copies),
                               .after = without_carriage_returns(sides.after, copies)};
}

static void print_content(enum kind kind, const char *path, struct comparison sides, struct span hunks, bool whole)
{
    AUTO_FREE char *heading = mem_printf("\n%s: ", kinds[kind].word);
    bool has_hunks = kind == MODIFIED || kind == MOVED;

    if (span_equal(sides.before, sides.after) || (has_hunks && is_text(sides) && hunks.length == 0))
        return;
    print_line(BOLD, heading, span_of(path), SHOW_ONE_LINE);
    if (!is_text(sides))
        printf("(not text: %zu bytes before, %zu after)\n", sides.before.length, sides.after.length);
    else if (has_hunks)
        print_hunks(hunks);
    else if (kind == DELETED)
        print_lines(sides.before, RED, "-", whole ? SIZE_MAX : DELETED_LINES_SHOWN);
    else
        print_lines(sides.after, GREEN, "+", SIZE_MAX);
}

int diff_show(const struct changeset *changeset, bool whole, struct error *err)
{
    AUTO_FREE struct comparison *pairs = mem_zeroed((changeset->count + 1) * sizeof *pairs);
    const struct edit *edits = changeset->edits;
    AUTO_STRINGS copies = {0};
    AUTO_BUF output = {0};

    diff_summarise(changeset, false);
    for (size_t i = 0; i < changeset->count; i++)
        pairs[i] = to_compare(changeset, &edits[i], &copies);
    if (hunks_find(pairs, changeset->count, "-u", &output, err) < 0)
        return -1;
    for (enum kind kind = DELETED; kind < REFUSED; kind++)
        for (size_t i = 0; i < changeset->count; i++)
            if (is_of(kind, changeset, &edits[i], false))
                print_content(kind, edits[i].path, sides_of(kind, changeset, &edits[i]), pairs[i].hunks, whole);
    return 0;
}

int diff_show_whole(const char *heading, const char *path, struct span before, struct span after, struct error *err)
{
    AUTO_FREE char *prefix = mem_printf("\n%s: ", heading);
    struct comparison pair = {.before = before, .after = after};
    AUTO_BUF output = {0};

    print_line(BOLD, prefix, span_of(path), SHOW_ONE_LINE);
    if (!before.data || span_equal(before, after))
        print_lines(after, before.data ? PLAIN : GREEN, before.data ? " " : "+", SIZE_MAX);
    else if (hunks_find(&pair, 1, "--unified=1000000000", &output, err) < 0)
        return -1;
    else
        print_hunks(pair.hunks);
    return 0;
}
