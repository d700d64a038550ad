#include "cli/dry_run/changeset.h"

#include "cli/follow.h"
#include "common/crypto.h"
#include "common/files.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* Reads a time such as 2026-01-31T12:00:00.5+01:00. */
static int64_t time_ns(const char *text)
{
    struct tm parts = {0}, zone = {0};
    const char *rest = text ? strptime(text, "%Y-%m-%dT%H:%M:%S", &parts) : NULL;
    int64_t fraction = 0, unit = NS_PER_S, total;

    if (rest && *rest == '.')
        while (isdigit((unsigned char)*++rest))
            fraction += (*rest - '0') * (unit /= 10);
    if (!rest || !strptime(rest, "%z", &zone) ||
        __builtin_mul_overflow(timegm(&parts) - zone.tm_gmtoff, NS_PER_S, &total) ||
        __builtin_add_overflow(total, fraction, &total))
        return UNSTATED_TIME;
    return total;
}

/* was is the prefix of the members that describe the side, and bytes the member that has its content. */
static int read_side(const cJSON *change, const char *was, const char *bytes, struct side *side, struct error *err)
{
    AUTO_FREE char *type_name = mem_printf("%stype", was);
    AUTO_FREE char *mode_name = mem_printf("%smode", was);
    AUTO_FREE char *executable_name = mem_printf("%sexecutable", was);
    struct span type = span_of(json_string(change, type_name));
    const char *mode = json_string(change, mode_name), *content = json_string(change, bytes);

    side->type = span_is(type, "file")     ? NODE_FILE
                 : span_is(type, "link")   ? NODE_LINK
                 : span_is(type, "folder") ? NODE_FOLDER
                                           : NODE_NONE;
    side->mode = mode ? (mode_t)strtoul(mode, NULL, 8) & ALLPERMS : UNSTATED_MODE;
    side->executable = cJSON_IsTrue(json_get(change, executable_name));
    if (content && !crypto_unbase64_into(span_of(content), &side->content))
        return error_set(err, "a changed file's content is not base64");
    return 0;
}

static int add_edit(struct changeset *out, const cJSON *change, struct error *err)
{
    struct edit *edit = &out->edits[out->count++];

    *edit = (struct edit){.path = json_string(change, "path") ? json_string(change, "path") : "",
                          .mtime_ns = time_ns(json_string(change, "mtime")),
                          .refusal = json_string(change, "reason"),
                          .origin = json_string(change, "origin"),
                          .hard_link = json_string(change, "hard_link"),
                          .moved_from = json_string(change, "moved_from"),
                          .moved_to = json_string(change, "moved_to"),
                          .details = json_get(change, "details"),
                          .is_minor = cJSON_IsTrue(json_get(change, "is_minor"))};
    edit->is_left_out = span_is(span_of(json_string(change, "reason_code")), "left_out") ||
                        (json_string(change, "left_out") && !edit->is_minor);
    edit->is_chosen = !edit->refusal && !edit->is_left_out;
    if (read_side(change, "was_", "before", &edit->before, err) < 0 ||
        read_side(change, "", "after", &edit->after, err) < 0)
        return -1;
    if (edit->is_chosen && !path_stays_inside(span_of(edit->path)) &&
        !(strcmp(edit->path, ".") == 0 && edit->before.type == NODE_FOLDER && edit->after.type == NODE_FOLDER))
        return error_set(err, "%s is outside the folder", edit->path);
    return 0;
}

static int by_path(const void *a, const void *b)
{
    return strcmp(((const struct edit *)a)->path, ((const struct edit *)b)->path);
}

static int fetch(struct api *api, const char *run_id, struct changeset *out, struct error *err)
{
    AUTO_JSON *run = api_call(api, API_GET("output", "none"), err, "/v1/runs/%s", run_id);
    struct span status = span_of(json_string(run, "status"));
    bool is_session;

    if (!run)
        return -1;
    is_session = span_is(span_of(json_string(run, "kind")), "session");
    if (!is_session && !span_is(span_of(json_string(run, "kind")), "task") && !follow_has_exited(run))
        return error_set(err, "the run is %s: its program has not reached an exit, so its changes were not collected",
                         status.data);
    out->failed = !is_session && !span_is(status, "succeeded");
    out->changes = api_call(api, API_GET("all", "true"), err, "/v1/runs/%s/changes", run_id);
    out->doubts = out->changes ? api_call(api, API_GET(NULL), err, "/v1/runs/%s/doubts", run_id) : NULL;
    if (out->doubts && !span_is(span_of(json_string(run, "kind")), "task"))
        out->executions = api_call(api, API_GET(NULL), err, "/v1/runs/%s/executions", run_id);
    else if (out->doubts)
        out->executions = mem_checked(cJSON_CreateArray());
    return out->executions ? 0 : -1;
}

int changeset_read(struct api *api, const char *run_id, struct changeset *out, struct error *err)
{
    const cJSON *change, *execution;

    if (fetch(api, run_id, out, err) < 0)
        return -1;
    execution = cJSON_GetArrayItem(out->executions, 0);
    out->script = json_string(execution, "entry");
    out->is_dry_run = cJSON_IsObject(json_get(execution, "dry_run"));
    out->started_ns = time_ns(json_string(execution, "started_at"));
    out->finished_ns = time_ns(json_string(execution, "finished_at"));
    out->edits = mem_zeroed(((size_t)cJSON_GetArraySize(out->changes) + 1) * sizeof *out->edits);
    /* A source that was given from outside the folder is none of its files, even if it changed itself. */
    cJSON_ArrayForEach (change, out->changes)
        if (!cJSON_IsTrue(json_get(change, "is_source")) && add_edit(out, change, err) < 0)
            return -1;
    qsort(out->edits, out->count, sizeof *out->edits, by_path);
    return 0;
}

void changeset_free(struct changeset *changeset)
{
    for (size_t i = 0; i < changeset->count; i++) {
        buf_free(&changeset->edits[i].before.content);
        buf_free(&changeset->edits[i].after.content);
    }
    json_release(&changeset->changes);
    json_release(&changeset->doubts);
    json_release(&changeset->executions);
    mem_release(&changeset->edits);
}

struct edit *changeset_find(const struct changeset *changeset, const char *path)
{
    struct edit key = {.path = path};

    return path ? bsearch(&key, changeset->edits, changeset->count, sizeof key, by_path) : NULL;
}

/* The place of the first edit whose path is not before folder followed by this byte. */
static size_t place_of(const struct changeset *changeset, const char *folder, char next)
{
    AUTO_FREE char *key = mem_printf("%s%c", folder, next);
    size_t low = 0, high = changeset->count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (strcmp(changeset->edits[middle].path, key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct edit *changeset_beneath(const struct changeset *changeset, const char *folder, size_t *count)
{
    bool is_top = strcmp(folder, ".") == 0;
    size_t first = is_top ? 0 : place_of(changeset, folder, '/');

    *count = (is_top ? changeset->count : place_of(changeset, folder, '/' + 1)) - first;
    return &changeset->edits[first];
}

char *changeset_parent_path(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash ? span_string((struct span){path, (size_t)(slash - path)}) : mem_string(".");
}
