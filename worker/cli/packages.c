#include "cli/packages.h"

#include "cli/dry_run/folder.h"
#include "common/text_file.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* As in functions/private/manifests.sql, which says what the files mean. This only finds them. */
#define LIST_MAX_BYTES (256 << 10)
#define MOST_LISTS 20

/* What follows -r or --requirement, or NULL if the text begins with neither. */
static const char *included_path(const char *text)
{
    static const char *const options[] = {"--requirement", "-r"};

    text += strspn(text, " \t");
    for (size_t i = 0; i < COUNT(options); i++)
        if (span_starts(span_of(text), options[i]))
            return text + strlen(options[i]) + strspn(text + strlen(options[i]), " \t=");
    return NULL;
}

/* Where in the word the path of a list begins, after any "LANGUAGE:" and "-r". NULL if it names a package. */
static const char *list_path(const char *word)
{
    const char *rest = strchr(word, ':') ? strchr(word, ':') + 1 : word;
    struct span name = span_of(basename(rest));

    if (included_path(rest))
        return included_path(rest);
    if ((span_ends(name, ".txt") || span_ends(name, ".in")) && (strchr(rest, '/') || strstr(rest, "requirements")))
        return rest;
    return span_is(name, "package.json") || span_is(name, "pyproject.toml") ? rest : NULL;
}

/* Adds a file's absolute path, if it is there and not yet listed. Only its folder's links are resolved. */
static void note_file(struct strings *paths, const char *path)
{
    AUTO_FREE char *folder = mem_printf("%.*s.", (int)(basename(path) - path), path);
    AUTO_FREE char *real = realpath(folder, NULL);
    AUTO_FREE char *whole = real ? mem_printf("%s/%s", real[1] ? real : "", basename(path)) : NULL;
    struct stat status;

    if (whole && stat(whole, &status) == 0 && S_ISREG(status.st_mode) && !strings_has(paths, whole))
        strings_add(paths, whole);
}

/* Notes the files that a list includes. */
static void note_included(struct strings *paths, const char *list, struct span text)
{
    for (struct span line; span_next_line(&text, &line);) {
        AUTO_FREE char *words = span_string(line);
        const char *name = included_path(words);
        AUTO_FREE char *path = NULL;
        bool is_quoted;

        if (!name || name[0] == '/')
            continue;
        is_quoted = name[0] == '"' || name[0] == '\'';
        name += is_quoted;
        path = mem_printf("%.*s%.*s", (int)(basename(list) - list), list, (int)strcspn(name, is_quoted ? "\"'" : " \t"),
                          name);
        for (char *slash; (slash = strchr(path + (basename(list) - list), '\\'));)
            *slash = '/';
        note_file(paths, path);
    }
}

/* The length of the current folder's path, or of its nearest parent's that holds all of these, with its last slash. */
static size_t shared_length(const struct strings *paths)
{
    AUTO_FREE char *current = getcwd(NULL, 0);
    AUTO_FREE char *shared = mem_printf("%s/", current ? current : "");

    /* A list from elsewhere goes at the top of the workspace, and takes no part of this host's paths with it. */
    if (!span_starts(span_of(paths->items[0]), shared)) {
        free(shared);
        shared = span_string((struct span){paths->items[0], (size_t)(basename(paths->items[0]) - paths->items[0])});
    }
    for (size_t i = 0; i < paths->count; i++) {
        while (!span_starts(span_of(paths->items[i]), shared)) {
            shared[strlen(shared) - 1] = '\0';
            strrchr(shared, '/')[1] = '\0';
        }
    }
    return strlen(shared);
}

/* Adds the first of the paths to the request's files, and what it includes. Returns its path there, or NULL. */
static char *send_list(cJSON *body, struct strings *paths, struct error *err)
{
    cJSON *files = json_get(body, "files") ? json_get(body, "files") : cJSON_AddObjectToObject(body, "files");
    AUTO_STRINGS texts = {0};
    size_t shared;

    for (size_t i = 0; i < paths->count && i <= MOST_LISTS; i++) {
        AUTO_BUF text = {0};

        if (file_read_text(paths->items[i], LIST_MAX_BYTES, &text, err) < 0)
            return NULL;
        strings_add(&texts, buf_span(&text).data);
        note_included(paths, paths->items[i], buf_span(&text));
    }
    shared = shared_length(paths);
    for (size_t i = 0; i < texts.count; i++) {
        const char *name = paths->items[i] + shared;
        AUTO_JSON *file = cJSON_CreateObject();

        folder_add_file(file, name, span_of(texts.items[i]), false);
        if (!json_get(files, name)) {
            folder_add_file(files, name, span_of(texts.items[i]), false);
        } else if (!cJSON_Compare(json_get(files, name), json_get(file, name), true)) {
            error_set(err, "the run cannot have %s, since it has another file called %s", paths->items[i], name);
            error_hint(err, "Rename one of them, or name a list that is in the run's folder.");
            return NULL;
        }
    }
    return mem_string(paths->items[0] + shared);
}

/* Returns the path that the list has in the run's workspace, or NULL. One that is not here is the database's to find.
 */
static char *place_list(cJSON *body, const struct call *call, const char *path, struct error *err)
{
    const char *folder = call_flag(call, "dir");
    char *inside = folder ? folder_relative(folder, path) : NULL;
    AUTO_FREE char *in_folder = folder ? mem_printf("%s/%s", folder, path) : NULL;
    AUTO_STRINGS paths = {0};

    if (inside)
        return inside;
    if (folder ? access(in_folder, F_OK) < 0 || path[0] == '/' || strstr(path, "../") : !call_flag(call, "files-from"))
        note_file(&paths, path);
    return paths.count > 0 ? send_list(body, &paths, err) : mem_string(path);
}

int packages_add(cJSON *body, const struct call *call, struct error *err)
{
    cJSON *packages = call_flag(call, "package") ? cJSON_AddArrayToObject(body, "packages") : NULL;
    size_t at = 0;

    for (const char *word; (word = call_next(call, "package", &at));) {
        const char *path = list_path(word);
        AUTO_FREE char *placed = path ? place_list(body, call, path, err) : NULL;
        AUTO_FREE char *item = placed ? mem_printf("%.*s%s", (int)(path - word), word, placed) : NULL;

        if (path && !placed)
            return -1;
        if (word[0]) /* -p "" alone gives an empty list, which inherits none */
            json_append_string(packages, item ? item : word);
    }
    return 0;
}
