#include "cli/changeset.h"

#include "cli/follow.h"
#include "common/crypto.h"

#include <stdlib.h>
#include <string.h>

static const char *const action_names[] = {"deleted", "modified", "added", "refused"};

static int decode(const cJSON *change, const char *name, struct buf *content, struct span *out, struct error *err)
{
    const char *text = json_string(change, name);

    if (text && !crypto_unbase64_into(span_of(text), content))
        return error_set(err, "a changed file's content is not base64");
    *out = text ? buf_span(content) : (struct span){0};
    return 0;
}

static int add_edit(struct changeset *out, enum action action, const cJSON *change, struct error *err)
{
    struct buf *contents = &out->contents[2 * out->count];
    struct edit *edit = &out->edits[out->count++];
    struct span reason = span_of(json_string(change, "reason")), code = span_of(json_string(change, "reason_code"));

    *edit = (struct edit){.action = action,
                          .path = json_string(change, "path") ? json_string(change, "path") : "",
                          .reason = reason.data ? reason.data : "",
                          .was_executable = cJSON_IsTrue(json_get(change, "was_executable")),
                          .executable = cJSON_IsTrue(json_get(change, "executable"))};
    out->applicable += action != NOT_RETURNED;
    if (action == NOT_RETURNED && !span_is(code, "link") && !span_is(code, "not_a_file"))
        out->withholds_content = true;
    if (decode(change, "before", &contents[0], &edit->before, err) < 0)
        return -1;
    return decode(change, "after", &contents[1], &edit->after, err);
}

int changeset_read(struct api *api, const char *run_id, struct changeset *out, struct error *err)
{
    AUTO_JSON *run = api_call(api, API_GET("output", "none"), err, "/v1/runs/%s", run_id);
    bool is_task = span_is(span_of(json_string(run, "kind")), "task");
    const cJSON *change;
    size_t most;

    if (run && !is_task && !follow_has_exited(run))
        return error_set(err, "the run is %s, and changes are collected only from a program that has exited",
                         json_string(run, "status"));
    out->changes = run ? api_call(api, API_GET(NULL), err, "/v1/runs/%s/changes", run_id) : NULL;
    if (!out->changes)
        return -1;
    out->failed = !span_is(span_of(json_string(run, "status")), "succeeded");
    most = (size_t)cJSON_GetArraySize(out->changes) + 1;
    out->edits = mem_zeroed(most * sizeof *out->edits);
    out->contents = mem_zeroed(2 * most * sizeof *out->contents);
    /* A script that was given from outside the folder is left out, even if it changed itself. */
    for (enum action action = DELETE; action <= NOT_RETURNED; action++)
        cJSON_ArrayForEach (change, out->changes)
            if (span_is(span_of(json_string(change, "change")), action_names[action]) &&
                !cJSON_IsTrue(json_get(change, "is_source")) && add_edit(out, action, change, err) < 0)
                return -1;
    return 0;
}

void changeset_free(struct changeset *changeset)
{
    for (size_t i = 0; i < 2 * changeset->count; i++)
        buf_free(&changeset->contents[i]);
    json_release(&changeset->changes);
    mem_release(&changeset->contents);
    mem_release(&changeset->edits);
}
