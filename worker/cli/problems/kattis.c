#include "cli/problems/kattis.h"

#include "cli/problems/validator.h"
#include "cli/problems/yaml_file.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Keys that describe a problem, or that are for those who prepare it. They have no bearing on a verdict. */
#define ABOUT_PROBLEM                                                                                                  \
    "problem_format_version name uuid version author credits source source_url license rights_owner keywords "         \
    "embargo_until allow_file_writing"
#define ABOUT_CASES                                                                                                    \
    "input_validator_flags input_validator_args input_visualizer_args output_visualizer_args hint description"
/* These derive a time limit from the package's own solutions, and mean nothing once there is one. */
#define DERIVING_TIME "time_multiplier time_safety_margin time_multipliers time_resolution"

static bool is_among(const char *word, const char *words)
{
    AUTO_FREE char *enclosed = mem_printf(" %s ", word);
    AUTO_FREE char *all = mem_printf(" %s ", words);

    return !strchr(word, ' ') && strstr(all, enclosed);
}

static bool has_value(const cJSON *item, const char *value)
{
    return span_is(span_of(cJSON_GetStringValue(item)), value);
}

/* Returns 0 if the user has asked for it to be ignored. */
static int refuse(const struct kattis *kattis, const char *file, const char *name, const char *value, struct error *err)
{
    size_t at = 0;

    for (const char *ignored; (ignored = call_next(kattis->call, "ignore", &at));)
        if (strcmp(ignored, name) == 0)
            return 0;
    error_set(err, "%s asks for %s%s%s, which runmoat does not support", file, name, value ? ": " : "",
              value ? value : "");
    return error_hint(err, "%sTo import it without that, add --ignore %s.",
                      is_among(name, DERIVING_TIME) ? "Give a time limit, as in --set cpu_timeout_ms=2000. " : "",
                      name);
}

static int refuse_key(const struct kattis *kattis, const char *file, const cJSON *item, struct error *err)
{
    return refuse(kattis, file, item->string, cJSON_GetStringValue(item), err);
}

/* A list, or a string with spaces between its words. */
static void add_words(const cJSON *value, struct strings *words)
{
    AUTO_FREE char *text = cJSON_IsString(value) ? mem_string(value->valuestring) : NULL;
    char *rest = text;

    if (cJSON_IsArray(value))
        json_strings(value, words);
    for (char *word; (word = strsep(&rest, " \t\n"));)
        if (word[0])
            strings_add(words, word);
}

static bool read_amount(const char *text, double *amount)
{
    char *end = NULL;

    *amount = text ? strtod(text, &end) : 0;
    return text && end > text && !end[strspn(end, " \t\n'\"")] && isfinite(*amount) && *amount >= 0;
}

/* Sets a limit, unless --set has. */
static int set_limit(cJSON *object, const char *key, const char *text, double scale, const char *file,
                     struct error *err)
{
    double amount;

    if (!read_amount(text, &amount) || amount == 0 || amount * scale > 1e9)
        return error_set(err, "%s has a limit that is not a positive number: %s", file, text ? text : "a list");
    if (object && !json_get(object, key))
        json_add_integer(object, key, (int64_t)(amount * scale + 0.999));
    return 0;
}

/* DOMjudge keeps the time limit in files of its own. */
static int read_time_limit_files(const struct kattis *kattis, struct error *err)
{
    const char *bare = package_find(kattis->package, ".timelimit"),
               *ini = package_find(kattis->package, "domjudge-problem.ini");
    AUTO_BUF text = {0};
    char *value;

    if ((bare || ini) && package_read(kattis->package, bare ? bare : ini, &text, err) < 0)
        return -1;
    value = bare ? text.data : text.data ? strstr(text.data, "timelimit") : NULL;
    if (!value)
        return 0;
    value += bare ? 0 : strlen("timelimit") + strspn(value + strlen("timelimit"), " \t='\"");
    value[strcspn(value, "\n")] = '\0';
    return set_limit(kattis->problem, "cpu_timeout_ms", value, 1000, bare ? bare : ini, err);
}

static int read_limits(const struct kattis *kattis, const cJSON *limits, const char *file, struct error *err)
{
    cJSON *problem = kattis->problem,
          *validator = json_get(problem, json_get(problem, "checker") ? "checker" : "interactor");
    const cJSON *item;

    if ((json_get(limits, "time_limit") &&
         set_limit(problem, "cpu_timeout_ms", json_string(limits, "time_limit"), 1000, file, err) < 0) ||
        read_time_limit_files(kattis, err) < 0)
        return -1;
    cJSON_ArrayForEach (item, limits) {
        int result = 0;

        if (strcmp(item->string, "memory") == 0)
            result = set_limit(problem, "memory_mb", cJSON_GetStringValue(item), 1, file, err);
        else if (strcmp(item->string, "validation_time") == 0)
            result = set_limit(validator, "timeout_ms", cJSON_GetStringValue(item), 1000, file, err);
        else if (strcmp(item->string, "time_limit") != 0 &&
                 !(strcmp(item->string, "output") == 0 && has_value(item, "8")) &&
                 !(is_among(item->string, DERIVING_TIME) && json_get(problem, "cpu_timeout_ms")))
            result = refuse_key(kattis, file, item, err);
        if (result < 0)
            return -1;
    }
    return 0;
}

/* Kattis's own validator compares tokens, and ignores the case of letters, unless its flags say otherwise. */
static int apply_flags(const struct kattis *kattis, const struct strings *flags, const char *file, cJSON *settings,
                       struct error *err)
{
    if (json_get(kattis->problem, "checker") || json_get(kattis->problem, "interactor")) {
        if (flags->count > 0)
            cJSON_AddItemToObject(settings, "checker_args",
                                  cJSON_CreateStringArray((const char *const *)flags->items, (int)flags->count));
        return 0;
    }
    if (!json_get(settings, "compare"))
        json_add_text(settings, "compare", strings_has(flags, "space_change_sensitive") ? "exact" : "tokens");
    if (!json_get(settings, "ignore_case"))
        cJSON_AddBoolToObject(settings, "ignore_case", !strings_has(flags, "case_sensitive"));
    for (size_t i = 0; i < flags->count; i++) {
        const char *flag = flags->items[i],
                   *key = strcmp(flag, "float_tolerance") == 0 ? flag : flag + strlen("float_");
        double amount;

        if (is_among(flag, "float_tolerance float_absolute_tolerance float_relative_tolerance")) {
            if (!read_amount(flags->items[++i], &amount))
                return error_set(err, "%s has the flag %s with no number after it", file, flag);
            cJSON_DeleteItemFromObjectCaseSensitive(settings, key);
            cJSON_AddNumberToObject(settings, key, amount);
        } else if (!is_among(flag, "case_sensitive space_change_sensitive") &&
                   refuse(kattis, file, flag, NULL, err) < 0) {
            return -1;
        }
    }
    return 0;
}

static int refuse_folders(const struct kattis *kattis, struct error *err)
{
    static const char *const folders[] = {"include/", "static_validator/", "graders/"};

    for (size_t i = 0; i < COUNT(folders); i++)
        if (package_find_under(kattis->package, folders[i]) && refuse(kattis, "the package", folders[i], NULL, err) < 0)
            return -1;
    return 0;
}

/* Adds the words of "type" and "validation" to kinds. */
static int check_keys(const struct kattis *kattis, const cJSON *yaml, const char *file, struct strings *kinds,
                      struct error *err)
{
    const cJSON *item;

    cJSON_ArrayForEach (item, yaml) {
        bool is_kind = is_among(item->string, "type validation");
        size_t first = kinds->count;

        if (is_kind)
            add_words(item, kinds);
        for (size_t i = first; i < kinds->count; i++)
            if (!is_among(kinds->items[i], "pass-fail default custom interactive") &&
                refuse(kattis, file, kinds->items[i], NULL, err) < 0)
                return -1;
        if (!is_kind && !is_among(item->string, ABOUT_PROBLEM " validator_flags") &&
            !(strcmp(item->string, "limits") == 0 && cJSON_IsObject(item)) &&
            !(strcmp(item->string, "languages") == 0 && has_value(item, "all")) &&
            refuse_key(kattis, file, item, err) < 0)
            return -1;
    }
    return 0;
}

bool kattis_is_package(const struct package *package)
{
    return package_find(package, "problem.yaml") || package_find_under(package, "data/secret/");
}

int kattis_read_settings(struct kattis *kattis, struct api *api, struct error *err)
{
    const char *file = package_find(kattis->package, "problem.yaml");
    AUTO_JSON *yaml = file ? yaml_file_read(kattis->package, file, err) : cJSON_CreateObject();
    const char *legacy = package_find_under(kattis->package, "output_validators/");
    const char *newer = package_find_under(kattis->package, "output_validator/");
    const char *version = json_string(yaml, "problem_format_version");
    bool is_asked, is_legacy = !version || span_starts(span_of(version), "legacy");
    AUTO_STRINGS kinds = {0};

    if (!yaml || check_keys(kattis, yaml, file, &kinds, err) < 0 || refuse_folders(kattis, err) < 0)
        return -1;
    is_asked = strings_has(&kinds, "custom") || strings_has(&kinds, "interactive");
    if (legacy && !is_asked && is_legacy) {
        error_set(err, "it has output_validators/, but problem.yaml does not say \"validation: custom\"");
        return error_hint(err, "Add that line, or remove the folder.");
    }
    if ((is_asked || legacy || newer) &&
        validator_read(
            kattis->package, api, legacy || (is_legacy && !newer) ? "output_validators/" : "output_validator/",
            cJSON_AddObjectToObject(kattis->problem, strings_has(&kinds, "interactive") ? "interactor" : "checker"),
            err) < 0)
        return -1;
    add_words(json_get(yaml, "validator_flags"), &kattis->flags);
    if (read_limits(kattis, cJSON_IsObject(json_get(yaml, "limits")) ? json_get(yaml, "limits") : NULL, file, err) < 0)
        return -1;
    return apply_flags(kattis, &kattis->flags, file, kattis->problem, err);
}

/* Does nothing if the package has no such file. A file's flags take the place of those of the groups around it. */
static int read_group(const struct kattis *kattis, const char *wanted, cJSON *details, cJSON **flags, struct error *err)
{
    const char *file = package_find(kattis->package, wanted);
    AUTO_JSON *yaml = file ? yaml_file_read(kattis->package, file, err) : NULL;
    const cJSON *item;

    if (file && !yaml)
        return -1;
    cJSON_ArrayForEach (item, yaml) {
        if (is_among(item->string, "output_validator_flags output_validator_args")) {
            json_release(flags);
            *flags = cJSON_Duplicate(cJSON_IsObject(item) ? json_get(item, "flags") : item, true);
        } else if (strcmp(item->string, "full_feedback") == 0) {
            cJSON_DeleteItemFromObjectCaseSensitive(details, "sample");
            cJSON_AddBoolToObject(details, "sample", has_value(item, "true"));
        } else if (strcmp(item->string, "on_reject") == 0 && has_value(item, "break")) {
            if (!json_get(kattis->problem, "stop_at_failure"))
                cJSON_AddTrueToObject(kattis->problem, "stop_at_failure");
        } else if (!is_among(item->string, ABOUT_CASES " on_reject") && !has_value(item, "default") &&
                   !has_value(item, "first_error") && refuse_key(kattis, file, item, err) < 0) {
            return -1;
        }
    }
    return 0;
}

int kattis_read_case(const struct kattis *kattis, const char *stem, cJSON *details, struct error *err)
{
    AUTO_FREE char *own = mem_printf("%s.yaml", stem);
    AUTO_FREE char *files = mem_printf("%s.files/", stem);
    AUTO_JSON *flags = NULL;
    AUTO_STRINGS all = {0};

    for (const char *slash = stem; (slash = strchr(slash + 1, '/'));) {
        AUTO_FREE char *older = mem_printf("%.*s/testdata.yaml", (int)(slash - stem), stem);
        AUTO_FREE char *newer = mem_printf("%.*s/test_group.yaml", (int)(slash - stem), stem);

        if (read_group(kattis, older, details, &flags, err) < 0 || read_group(kattis, newer, details, &flags, err) < 0)
            return -1;
    }
    if (read_group(kattis, own, details, &flags, err) < 0 ||
        (package_find_under(kattis->package, files) && refuse(kattis, stem, ".files", NULL, err) < 0))
        return -1;
    if (!flags)
        return 0;
    for (size_t i = 0; i < kattis->flags.count; i++)
        strings_add(&all, kattis->flags.items[i]);
    add_words(flags, &all);
    return apply_flags(kattis, &all, stem, details, err);
}
