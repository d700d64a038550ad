#include "cli/diff.h"

#include "common/files.h"
#include "common/process.h"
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

static const struct {
    const char *word, *colour;
} actions[] = {{"deleted", BOLD ";" RED}, {"modified", YELLOW}, {"added", GREEN}, {"refused", CYAN}};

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

void diff_summarise(const struct changeset *changeset)
{
    size_t counts[COUNT(actions)] = {0};

    for (size_t i = 0; i < changeset->count; i++) {
        const struct edit *edit = &changeset->edits[i];
        bool new_mode = (edit->action == MODIFY || edit->action == ADD) && edit->executable != edit->was_executable;
        AUTO_FREE char *line = mem_printf("%-9s %s%s%s%s", actions[edit->action].word, edit->path,
                                          !new_mode          ? ""
                                          : edit->executable ? " (executable)"
                                                             : " (no longer executable)",
                                          edit->reason[0] ? ": " : "", edit->reason);

        counts[edit->action]++;
        print_line(actions[edit->action].colour, "  ", span_of(line), SHOW_ONE_LINE);
    }
    printf("%zu deleted, %zu modified, %zu added", counts[DELETE], counts[MODIFY], counts[ADD]);
    if (counts[NOT_RETURNED] > 0)
        printf("; %zu refused, which apply leaves as they are", counts[NOT_RETURNED]);
    puts(".");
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

/* context is diff's option for how many unchanged lines to show. */
static int compare(const struct edit *edit, const char *context, struct buf *hunks, struct error *err)
{
    char folder[] = "/tmp/runmoat-XXXXXX";
    AUTO_FREE char *before = NULL;
    int status;

    if (!mkdtemp(folder))
        return error_errno(err, "could not make a temporary folder");
    before = mem_printf("%s/before", folder);
    status = file_write(before, edit->before, err) < 0
                 ? -1
                 : process_capture(ARGV("diff", context, "-a", before, "-"), NULL, edit->after, hunks, err);
    folder_remove(folder);
    if (status > 1)
        return error_set(err, "diff failed: %s", hunks->data);
    return status < 0 ? -1 : 0;
}

static int print_hunks(const struct edit *edit, const char *context, struct error *err)
{
    AUTO_BUF hunks = {0};
    struct span rest;
    int number = 0;

    if (compare(edit, context, &hunks, err) < 0)
        return -1;
    rest = buf_span(&hunks);
    for (struct span line; span_next_line(&rest, &line);)
        if (++number > 2) /* past the names of the temporary files */
            print_line(span_starts(line, "-")   ? RED
                       : span_starts(line, "+") ? GREEN
                       : span_starts(line, "@") ? CYAN
                                                : PLAIN,
                       "", line, SHOW_LINES);
    return 0;
}

int diff_show(const struct changeset *changeset, bool whole, struct error *err)
{
    diff_summarise(changeset);
    for (size_t i = 0; i < changeset->applicable; i++) {
        const struct edit *edit = &changeset->edits[i];
        AUTO_FREE char *heading = mem_printf("\n%s: ", actions[edit->action].word);

        print_line(BOLD, heading, span_of(edit->path), SHOW_ONE_LINE);
        if (!text_is_valid(edit->before) || !text_is_valid(edit->after))
            printf("(not text: %zu bytes before, %zu after)\n", edit->before.length, edit->after.length);
        else if (edit->action == DELETE)
            print_lines(edit->before, RED, "-", whole ? SIZE_MAX : DELETED_LINES_SHOWN);
        else if (edit->action == ADD)
            print_lines(edit->after, GREEN, "+", SIZE_MAX);
        else if (print_hunks(edit, "-u", err) < 0)
            return -1;
    }
    return 0;
}

int diff_show_whole(const char *heading, const char *path, struct span before, struct span after, struct error *err)
{
    AUTO_FREE char *prefix = mem_printf("\n%s: ", heading);

    print_line(BOLD, prefix, span_of(path), SHOW_ONE_LINE);
    if (before.data && !span_equal(before, after))
        return print_hunks(&(struct edit){.before = before, .after = after}, "--unified=1000000000", err);
    print_lines(after, before.data ? PLAIN : GREEN, before.data ? " " : "+", SIZE_MAX);
    return 0;
}
