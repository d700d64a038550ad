#include "cli/problems/validator.h"

#include "cli/dry_run/folder.h"
#include "cli/program.h"

#include <stdlib.h>
#include <string.h>

/* The folder that has the program's files: this one, or the only one in it. NULL if it has several. The caller frees
 * it. */
static char *find_program(const struct package *package, const char *folder)
{
    const char *first = package_find_under(package, folder), *name = first + strlen(folder);
    struct span inner = {first, strlen(folder) + strcspn(name, "/") + 1};
    bool has_other_folders = false;

    for (size_t i = 0; i < package->paths.count; i++) {
        const char *path = package->paths.items[i];

        if (strncasecmp(path, folder, strlen(folder)) != 0 || path[strlen(folder)] == '.')
            continue;
        if (!strchr(path + strlen(folder), '/'))
            return span_string((struct span){path, strlen(folder)});
        has_other_folders |= strncmp(path, inner.data, inner.length) != 0;
    }
    return has_other_folders ? NULL : span_string(inner);
}

/* How sure it is that a source is where its program starts. */
static int rank_as_entry(const char *path, struct span text)
{
    if (span_starts(span_of(path), "main.") || span_starts(span_of(path), "__main__."))
        return 3;
    return strstr(text.data, "main(") || strstr(text.data, "main (") || strstr(text.data, "__main__") ? 2 : 1;
}

int validator_read(const struct package *package, struct api *api, const char *folder, cJSON *program,
                   struct error *err)
{
    AUTO_FREE char *root = package_find_under(package, folder) ? find_program(package, folder) : NULL;
    cJSON *files = cJSON_AddObjectToObject(program, "files");
    AUTO_FREE char *language = NULL;
    const char *entry = NULL, *rival = NULL;
    int best = 0;

    if (!root)
        return error_set(err, "it needs exactly one output validator, in %s", folder);
    for (size_t i = 0; i < package->paths.count; i++) {
        const char *path = package->paths.items[i], *name = path + strlen(root);
        AUTO_FREE char *its_language = NULL;
        AUTO_BUF text = {0};
        int rank;

        if (!span_starts(span_of(path), root))
            continue;
        if (strcmp(name, "build") == 0 || strcmp(name, "run") == 0)
            return error_set(err, "%s is a script that builds or runs the validator, which runmoat does not support",
                             path);
        if (package_read(package, path, &text, err) < 0)
            return -1;
        folder_add_file(files, name, buf_span(&text), false);
        its_language = program_language_of(api, name);
        rank = its_language ? rank_as_entry(name, buf_span(&text)) : 0;
        rival = rank > best ? NULL : rank == best && rank > 0 ? name : rival;
        if (rank > best) {
            best = rank;
            entry = name;
            free(language);
            language = mem_string(its_language);
        }
    }
    if (!entry)
        return error_set(err, "the output validator %s is in no language that runmoat has",
                         package_find_under(package, root));
    if (rival)
        return error_set(err, "%s has both %s and %s, and runmoat takes one validator with one entry point", root,
                         entry, rival);
    json_add_text(program, "language", language);
    json_add_text(program, "entry", entry);
    json_add_text(program, "convention", "kattis");
    return 0;
}
