#include "cli/dry_run/hunks.h"

#include "common/files.h"
#include "common/process.h"

#include <stdlib.h>
#include <string.h>

/* Each pair is written to a/N and b/N. */
static int write_pair(const char *folder, size_t number, const struct comparison *pair, struct error *err)
{
    AUTO_FREE char *before = mem_printf("%s/a/%zu", folder, number);
    AUTO_FREE char *after = mem_printf("%s/b/%zu", folder, number);

    return file_write(before, pair->before, err) < 0 ? -1 : file_write(after, pair->after, err);
}

static int compare_in(const char *folder, const struct comparison *pairs, size_t count, const char *context,
                      struct buf *output, struct error *err)
{
    AUTO_FREE char *before = mem_printf("%s/a", folder);
    AUTO_FREE char *after = mem_printf("%s/b", folder);
    int status;

    if (folder_make(before, 0700, err) < 0 || folder_make(after, 0700, err) < 0)
        return -1;
    for (size_t i = 0; i < count; i++)
        if (!span_equal(pairs[i].before, pairs[i].after) && write_pair(folder, i, &pairs[i], err) < 0)
            return -1;
    status = process_capture(ARGV("diff", "-r", "-a", context, before, after), NULL, (struct span){0}, output, err);
    if (status > 1)
        return error_set(err, "diff failed: %s", output->data);
    return status < 0 ? -1 : 0;
}

/* Each pair's output is the line "diff ... b/N", two lines of names, and the hunks, whose lines all have a prefix. */
static void split(struct span rest, struct comparison *pairs, size_t count)
{
    struct comparison *pair = NULL;

    for (struct span line; span_next_line(&rest, &line);)
        if (span_starts(line, "diff ")) {
            size_t number = strtoul((const char *)memrchr(line.data, '/', line.length) + 1, NULL, 10);

            span_next_line(&rest, &line);
            span_next_line(&rest, &line);
            pair = number < count ? &pairs[number] : NULL;
            if (pair)
                pair->hunks.data = rest.data;
        } else if (pair) {
            pair->hunks.length = (size_t)(line.data + line.length - pair->hunks.data);
        }
}

int hunks_find(struct comparison *pairs, size_t count, const char *context, struct buf *output, struct error *err)
{
    char folder[] = "/tmp/runmoat-XXXXXX";
    int result;

    if (!mkdtemp(folder))
        return error_errno(err, "could not make a temporary folder");
    result = compare_in(folder, pairs, count, context, output, err);
    folder_remove(folder);
    if (result == 0)
        split(buf_span(output), pairs, count);
    return result;
}
