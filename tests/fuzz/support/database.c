#include "database.h"

#include "executor/result.h"
#include "fuzz.h"
#include "utf8.h"

#include <string.h>

static struct span slice(struct span blob, const cJSON *item, const char *name)
{
    const cJSON *range = json_get(item, name);
    double offset, length;

    if (!range)
        return (struct span){0};
    offset = cJSON_GetNumberValue(cJSON_GetArrayItem(range, 0));
    length = cJSON_GetNumberValue(cJSON_GetArrayItem(range, 1));
    CHECK(offset >= 0 && length >= 0 && offset + length <= (double)blob.length);
    return (struct span){blob.data + (size_t)offset, (size_t)length};
}

/* As in the database, a chunk whose number is taken is ignored. One that had changed would thus lose output. */
static void take_chunk(struct database *database, const cJSON *chunk, struct span blob)
{
    enum stream stream = span_is(span_of(json_string(chunk, "stream")), "stdout") ? STDOUT : STDERR;
    struct span data = slice(blob, chunk, "data"), repaired = slice(blob, chunk, "repaired");
    int64_t number = json_integer(chunk, "number", 0);

    CHECK(data.data && number > 0 && number <= database->chunks + 1);
    if (number <= database->chunks)
        return;
    CHECK(utf8_is_text(repaired.data ? repaired : data));
    database->chunks++;
    buf_add(&database->data[stream], data);
    buf_add(&database->text[stream], repaired.data ? repaired : data);
}

static void check_inside(const char *path)
{
    AUTO_FREE char *rest = mem_string(path);

    for (char *next = rest, *name; (name = strsep(&next, "/"));)
        CHECK(name[0] && strcmp(name, ".") != 0 && strcmp(name, "..") != 0);
}

static void check_changes(const cJSON *changes, struct span blob, const struct execution *execution)
{
    const cJSON *change;
    size_t bytes = 0, files = 0;

    CHECK((size_t)cJSON_GetArraySize(changes) <= changes_most(&execution->limits, execution->given_files));
    CHECK(!changes || execution->ending == EXITED || execution->is_collected);
    cJSON_ArrayForEach (change, changes) {
        struct span content = slice(blob, change, "content");
        const char *path = json_string(change, "path"), *type = json_string(json_get(change, "attributes"), "type");

        CHECK(path && strlen(path) <= 3 * (size_t)WORKSPACE_PATH_MAX);
        CHECK(!content.data || !json_get(change, "reason"));
        CHECK(!content.data || utf8_is_plain(span_of(path)));
        if (!json_get(change, "reason") && !(span_is(span_of(type), "folder") && strcmp(path, ".") == 0))
            check_inside(path);
        CHECK(!type || content.length <= LINK_TARGET_MAX);
        bytes += type ? 0 : content.length;
        files += content.data && !span_is(span_of(type), "folder");
    }
    CHECK(bytes <= (size_t)execution->limits.files_bytes && files <= (size_t)execution->limits.files_count);
}

static void check_displays(const cJSON *displays, struct span blob, const struct execution *execution)
{
    const cJSON *form;
    size_t bytes = 0;

    cJSON_ArrayForEach (form, displays) {
        CHECK(json_integer(form, "number", 0) > 0 && json_integer(form, "number", 0) <= MOST_DISPLAYS);
        CHECK(utf8_is_plain(span_of(json_string(form, "media_type"))));
        bytes += slice(blob, form, "data").length;
    }
    CHECK(bytes <= (size_t)execution->limits.output_bytes);
}

void database_store(struct database *database, struct execution *execution, bool answered)
{
    bool final = execution->phase == ENDED;
    AUTO_JSON *report = cJSON_CreateObject();
    AUTO_FREE char *text = NULL;
    AUTO_BUF blob = {0};
    const cJSON *chunk;
    struct error err;

    output_report(&execution->output, final, report, &blob);
    if (final) {
        changes_report(&execution->changes, report, &blob);
        displays_report(&execution->displays, (size_t)execution->limits.output_bytes, report, &blob);
        result_report(execution, report);
    }
    text = json_print(report);
    json_release(&database->last_report);
    database->last_report = json_parse(text, &err);
    CHECK(database->last_report && utf8_is_text(span_of(text)));
    cJSON_ArrayForEach (chunk, json_get(database->last_report, "chunks"))
        take_chunk(database, chunk, buf_span(&blob));
    check_changes(json_get(database->last_report, "changes"), buf_span(&blob), execution);
    check_displays(json_get(database->last_report, "displays"), buf_span(&blob), execution);
    if (answered) {
        output_stored(&execution->output);
        CHECK(execution->output.unstored_bytes == 0);
        if (execution->stage)
            stage_pause(execution->stage, false);
    }
}

void database_free(struct database *database)
{
    for (enum stream stream = STDOUT; stream <= STDERR; stream++) {
        buf_free(&database->data[stream]);
        buf_free(&database->text[stream]);
    }
    json_release(&database->last_report);
}
