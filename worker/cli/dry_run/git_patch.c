#include "cli/dry_run/git_patch.h"

#include "cli/dry_run/links.h"
#include "common/files.h"
#include "common/process.h"

#include <stdlib.h>

/* In the form that git-fast-import(1) reads. */
static void add_file(struct buf *stream, const char *root, const char *path, const struct side *side)
{
    AUTO_FREE char *target = side->type == NODE_LINK ? link_for_host(root, buf_span(&side->content)) : NULL;
    struct span content = target ? span_of(target) : buf_span(&side->content);

    buf_printf(stream, "M %s inline \"", target ? "120000" : side->executable ? "100755" : "100644");
    for (; *path; path++)
        buf_printf(stream, *path == '"' || *path == '\\' ? "\\%c" : "%c", *path);
    buf_printf(stream, "\"\ndata %zu\n", content.length);
    buf_add(stream, content);
    buf_add(stream, span_of("\n"));
}

static void add_commit(struct buf *stream, const struct changeset *changeset, const char *root, bool is_after)
{
    buf_printf(stream, "commit refs/heads/%s\ncommitter runmoat <> 0 +0000\ndata 0\n", is_after ? "after" : "before");
    for (const struct edit *edit = changeset->edits; edit < changeset->edits + changeset->count; edit++) {
        const struct side *side = is_after ? &edit->after : &edit->before;

        if (edit->is_chosen && (side->type == NODE_FILE || side->type == NODE_LINK))
            add_file(stream, root, edit->path, side);
    }
}

int git_patch_make(const struct changeset *changeset, const char *root, struct buf *out, struct error *err)
{
    char repository[] = "/tmp/runmoat-XXXXXX";
    struct span none = {0};
    AUTO_BUF stream = {0};
    bool is_made;

    add_commit(&stream, changeset, root, false);
    add_commit(&stream, changeset, root, true);
    if (!mkdtemp(repository))
        return error_errno(err, "could not make a temporary folder");
    is_made = process_run(ARGV("git", "init", "-q", "--bare", "--template=", repository), NULL, none, NULL, err) == 0 &&
              process_run(ARGV("git", "--git-dir", repository, "fast-import", "--quiet"), NULL, buf_span(&stream), NULL,
                          err) == 0 &&
              process_run(ARGV("git", "--git-dir", repository, "diff-tree", "--binary", "-M100%", "before", "after"),
                          NULL, none, out, err) == 0;
    folder_remove(repository);
    return is_made ? 0 : error_wrap(err, "could not make the patch");
}
