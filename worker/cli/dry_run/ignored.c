#include "cli/dry_run/ignored.h"

#include "common/files.h"
#include "common/process.h"

#include <stdlib.h>
#include <string.h>

#define LIST                                                                                                           \
    "-c", "core.fsmonitor=false", "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"

/* Outside a repository, git is given an empty temporary one. */
int ignored_find(const char *root, const char *prefix, struct strings *ignored, struct error *err)
{
    AUTO_FREE char *folder = mem_printf("%s/%s", root, prefix);
    char repository[] = "/tmp/runmoat-XXXXXX";
    struct span none = {0};
    AUTO_BUF listed = {0};
    int result = process_run(ARGV("git", "-C", folder, LIST), NULL, none, &listed, err);

    if (result < 0 && mkdtemp(repository)) {
        if (process_run(ARGV("git", "init", "-q", "--bare", "--template=", repository), NULL, none, NULL, err) == 0)
            result = process_run(ARGV("git", "-C", folder, "--git-dir", repository, "--work-tree", ".", LIST), NULL,
                                 none, &listed, err);
        folder_remove(repository);
    }
    if (result < 0) {
        error_hint(err, "--dir needs git, to apply .gitignore.");
        return error_wrap(err, "could not tell what is ignored in %s", folder);
    }
    for (size_t at = 0; at < listed.length; at += strlen(listed.data + at) + 1)
        strings_adopt(ignored, mem_printf("%s%s", prefix, listed.data + at));
    strings_sort(ignored);
    return 0;
}

bool ignored_has(const struct strings *ignored, const char *path, bool is_folder)
{
    AUTO_FREE char *as_listed = mem_printf("%s%s", path, is_folder ? "/" : "");

    return strings_sorted_has(ignored, as_listed);
}
