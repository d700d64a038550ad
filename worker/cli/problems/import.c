#include "cli/problems/import.h"

#include "cli/problems/kattis.h"
#include "common/crypto.h"
#include "common/text.h"

#include <string.h>

#define BATCH_BYTES (8 << 20)
/* As the database has them. */
#define MOST_CASES 10000
#define MOST_BYTES (256 << 20)

struct import {
    struct api *api;
    const struct call *call;
    struct package package;
    struct kattis kattis; /* its package is NULL for a plain folder */
    cJSON *body, *batch;
    size_t bytes, batch_bytes;
};

/* The path without this extension, or NULL if it has another. The caller frees it. */
static char *stem_of(const char *path, const char *extension)
{
    const char *dot = strrchr(path, '.');

    return dot && strcasecmp(dot, extension) == 0 ? span_string((struct span){path, (size_t)(dot - path)}) : NULL;
}

static const char *find_with(const struct import *import, const char *stem, const char *extension)
{
    AUTO_FREE char *path = mem_printf("%s%s", stem, extension);

    return package_find(&import->package, path);
}

/* A Kattis package has other inputs too, such as those that its input validators must reject. */
static bool holds_cases(const struct import *import, const char *path)
{
    return !import->kattis.package || strncasecmp(path, "data/sample/", strlen("data/sample/")) == 0 ||
           strncasecmp(path, "data/secret/", strlen("data/secret/")) == 0;
}

/* Comparing the outputs of a problem that has its own checker would fail right answers. */
static int refuse_judge(const struct import *import, const char *path, struct error *err)
{
    static const char *const stems[] = {"check.", "checker.", "interactor."};
    const cJSON *problem = json_get(import->body, "problem");
    size_t at = 0;

    for (const char *ignored; (ignored = call_next(import->call, "ignore", &at));)
        if (strcmp(ignored, path) == 0)
            return 0;
    for (size_t i = 0; i < COUNT(stems) && !json_get(problem, "checker") && !json_get(problem, "interactor"); i++) {
        AUTO_FREE char *input = mem_printf("%sin", stems[i]);

        if (strncasecmp(path, stems[i], strlen(stems[i])) == 0 && !package_find(&import->package, input)) {
            error_set(err, "it has %s, but a plain folder's checker or interactor is not read", path);
            return error_hint(err, "Give it with --set checker=JSON or --set interactor=JSON, or add --ignore %s.",
                              path);
        }
    }
    return 0;
}

/* Before anything is stored: each input has one answer, and each answer an input. */
static int check_pairs(const struct import *import, struct error *err)
{
    size_t count = 0;

    for (size_t i = 0; i < import->package.paths.count; i++) {
        const char *path = import->package.paths.items[i];
        AUTO_FREE char *input = stem_of(path, ".in");
        AUTO_FREE char *answer = stem_of(path, strcasestr(path, ".ans") ? ".ans" : ".out");
        int answers = input ? !!find_with(import, input, ".ans") + !!find_with(import, input, ".out") : 0;

        if (!holds_cases(import, path))
            continue;
        if (input && answers == 0 && !json_get(json_get(import->body, "problem"), "interactor"))
            return error_set(err, "the input %s has no answer: there is no %s.ans or %s.out", path, input, input);
        if (answers == 2 && !import->kattis.package)
            return error_set(err, "the input %s has two answers, %s.ans and %s.out", path, input, input);
        if (!import->kattis.package && refuse_judge(import, path, err) < 0)
            return -1;
        if (answer && strcmp(path, "a.out") != 0 && !find_with(import, answer, ".in"))
            return error_set(err, "the answer %s has no input: there is no %s.in", path, answer);
        if (input && ++count > MOST_CASES)
            return error_set(err, "it has more than %d cases", MOST_CASES);
    }
    if (count > 0)
        return 0;
    error_set(err, "it has no cases: no file%s ends in .in",
              import->kattis.package ? " in data/sample or data/secret" : "");
    return error_hint(err, "Name each input NAME.in, and its answer NAME.ans or NAME.out in the same folder.");
}

static int add_data(struct import *import, cJSON *item, const char *key, const char *path, struct error *err)
{
    AUTO_FREE char *encoded = NULL;
    AUTO_BUF data = {0};

    if (path && package_read(&import->package, path, &data, err) < 0)
        return -1;
    import->batch_bytes += data.length;
    import->bytes += data.length;
    if (import->bytes > MOST_BYTES)
        return error_set(err, "its cases are above the limit of %d MiB", MOST_BYTES >> 20);
    if (text_is_valid(buf_span(&data))) {
        json_add_text(item, key, buf_span(&data).data);
        return 0;
    }
    encoded = crypto_base64(buf_span(&data));
    json_add_text(cJSON_AddObjectToObject(item, key), "base64", encoded);
    return 0;
}

static int store_batch(struct import *import, struct error *err)
{
    AUTO_JSON *body = cJSON_CreateObject();
    AUTO_JSON *answer = NULL;

    json_add_text(body, "name", json_string(import->body, "name"));
    cJSON_AddItemToObject(body, "cases", import->batch);
    import->batch = cJSON_CreateArray();
    import->batch_bytes = 0;
    answer = api_call(import->api, API_POST(body), err, "/v1/problems/cases");
    if (!json_string(answer, "id"))
        return -1;
    json_append_string(json_get(import->body, "stored_cases"), json_string(answer, "id"));
    return 0;
}

static int add_case(struct import *import, const char *input, const char *stem, struct error *err)
{
    const char *name = import->kattis.package ? stem + strlen("data/") : stem;
    const char *answer =
        find_with(import, stem, ".ans") ? find_with(import, stem, ".ans") : find_with(import, stem, ".out");
    cJSON *item = json_append_object(import->batch);

    json_add_text(item, "name", name);
    if (strncasecmp(name, "sample/", strlen("sample/")) == 0 || strncasecmp(name, "samples/", strlen("samples/")) == 0)
        cJSON_AddTrueToObject(item, "sample");
    if ((import->kattis.package && kattis_read_case(&import->kattis, stem, item, err) < 0) ||
        add_data(import, item, "stdin", input, err) < 0 || add_data(import, item, "expected_stdout", answer, err) < 0)
        return -1;
    return import->batch_bytes >= BATCH_BYTES ? store_batch(import, err) : 0;
}

static int read_package(struct import *import, const char *path, struct error *err)
{
    if (package_open(&import->package, path, err) < 0)
        return -1;
    if (kattis_is_package(&import->package)) {
        import->kattis = (struct kattis){&import->package, import->call, .problem = json_get(import->body, "problem")};
        if (kattis_read_settings(&import->kattis, import->api, err) < 0)
            return -1;
    }
    if (check_pairs(import, err) < 0)
        return -1;
    for (size_t i = 0; i < import->package.paths.count; i++) {
        const char *input = import->package.paths.items[i];
        AUTO_FREE char *stem = holds_cases(import, input) ? stem_of(input, ".in") : NULL;

        if (stem && add_case(import, input, stem, err) < 0)
            return -1;
    }
    return 0;
}

int import_package(struct api *api, const struct call *call, const char *path, cJSON *body, struct error *err)
{
    struct import import = {.api = api, .call = call, .body = body, .batch = cJSON_CreateArray()};
    int result;

    cJSON_AddArrayToObject(body, "stored_cases");
    result = read_package(&import, path, err);
    cJSON_AddItemToObject(json_get(body, "problem"), "cases", import.batch);
    strings_free(&import.kattis.flags);
    package_close(&import.package);
    return result < 0 ? error_wrap(err, "could not import %s", path) : 0;
}
