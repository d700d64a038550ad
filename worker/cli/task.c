#include "cli/task.h"

#include "cli/dry_run/folder.h"
#include "cli/notes.h"
#include "cli/program.h"
#include "cli/request.h"
#include "common/files.h"
#include "common/text.h"
#include "common/text_file.h"

#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define TEXT_MAX_BYTES (16 << 20)

static int add_text_of(cJSON *body, const char *name, const char *path, struct error *err)
{
    AUTO_BUF text = {0};

    if (path && file_read_text(path, TEXT_MAX_BYTES, &text, err) < 0)
        return -1;
    json_add_text(body, name, text.data);
    return 0;
}

/* A source keeps its own name, so that the changes apply to it. */
static int add_files(cJSON *body, const struct call *call, struct error *err)
{
    const char *source = call_flag(call, "source"), *dir = call_flag(call, "dir");
    AUTO_FREE char *entry = source && dir ? folder_relative(dir, source) : NULL;
    cJSON *files = dir ? folder_read(call, (struct folder_options){.script = entry}, err) : cJSON_CreateObject();
    AUTO_BUF content = {0};

    if (!cJSON_AddItemToObject(body, "files", files) ||
        (source && file_read(source, TEXT_MAX_BYTES, &content, err) < 0))
        return -1;
    if (!source)
        return 0;
    if (dir && !entry)
        return error_set(err, "%s is not inside %s", source, dir);
    if (!text_is_valid(buf_span(&content))) {
        error_set(err, "%s is not UTF-8, so a model cannot edit it", source);
        return error_hint(err, "Save it as UTF-8.");
    }
    entry = entry ? entry : mem_string(strrchr(source, '/') ? strrchr(source, '/') + 1 : source);
    if (!json_get(files, entry))
        folder_add_file(files, entry, buf_span(&content), access(source, X_OK) == 0);
    json_add_text(body, "entry", entry);
    return 0;
}

static int add_task(struct api *api, cJSON *body, const struct call *call, struct error *err)
{
    const char *named_file = call_flag(call, "source") ? call_flag(call, "source") : call_flag(call, "out");
    AUTO_FREE char *language = call_flag(call, "language") ? mem_string(call_flag(call, "language"))
                               : named_file                ? program_language_of(api, named_file)
                                                           : NULL;
    cJSON *packages = cJSON_AddArrayToObject(body, "packages");
    AUTO_BUF task = {0};
    size_t at = 0;

    if (call_flag(call, "hint"))
        return error_set(err, "--hint goes with --from");
    for (size_t i = 0; i < call->operands.count; i++)
        buf_printf(&task, "%s%s", i > 0 ? " " : "", call->operands.items[i]);
    if (span_is(buf_span(&task), "-")) {
        if (add_text_of(body, "task", "-", err) < 0)
            return -1;
    } else {
        json_add_text(body, "task", task.data);
    }
    json_add_text(body, "language", language);
    json_add_text(body, "problem", call_flag(call, "problem"));
    json_add_text(body, "mode", call_flag(call, "mode"));
    json_add_text(body, "tenant", call_flag(call, "tenant"));
    for (const char *name; (name = call_next(call, "package", &at));)
        json_append_string(packages, name);
    return add_text_of(body, "tests", call_flag(call, "tests"), err) < 0 ? -1 : add_files(body, call, err);
}

/* Returns the id of the run to branch from, which the caller frees. */
static char *add_branch(struct api *api, cJSON *body, const struct call *call, struct error *err)
{
    static const char *const inherited[] = {"language", "tests", "problem", "mode",
                                            "source",   "dir",   "package", "tenant"};
    AUTO_FREE char *run = mem_string(call_flag(call, "from"));
    char *colon = strchr(run, ':');
    bool given = call->operands.count > 0;
    int64_t step;

    for (size_t i = 0; i < COUNT(inherited); i++)
        given = given || call_flag(call, inherited[i]);
    if (given || !colon || !text_number(colon + 1, 1, 999999, &step)) {
        error_set(err, "--from takes RUN:STEP, and the task, its files and its tests are that run's");
        error_hint(err, "\"runmoat steps RUN\" lists the steps. Say what to do differently with --hint.");
        return NULL;
    }
    *colon = '\0';
    json_add_integer(body, "step", step);
    json_add_text(body, "hint", call_flag(call, "hint"));
    return api_find_run(api, run, err);
}

static char *folder_of(const struct call *call, const char *parent)
{
    AUTO_FREE char *source = mem_string(call_flag(call, "source") ? call_flag(call, "source") : ".");

    return parent ? notes_folder_of(parent)
                  : mem_string(call_flag(call, "dir") ? call_flag(call, "dir") : dirname(source));
}

void task_tried(const struct call *call)
{
    AUTO_FREE char *folder = folder_of(call, NULL);

    notes_dry_run_tried(folder);
}

char *task_submit(struct api *api, const struct call *call, struct error *err)
{
    AUTO_FREE char *labels = request_labels(call, err);
    AUTO_JSON *body = cJSON_CreateObject();
    AUTO_FREE char *parent = NULL;
    AUTO_FREE char *folder = NULL;
    AUTO_JSON *run = NULL;

    if (!labels)
        return NULL;
    cJSON_AddRawToObject(body, "labels", labels);
    if (call_flag(call, "approve"))
        cJSON_AddTrueToObject(body, "approve");
    if (call_flag(call, "from")) {
        parent = add_branch(api, body, call, err);
        run = parent ? api_call(api, API_POST(body), err, "/v1/runs/%s/branch", parent) : NULL;
    } else if (add_task(api, body, call, err) == 0) {
        run = api_call(api, API_POST(body), err, "/v1/tasks");
    }
    if (!json_string(run, "id"))
        return NULL;
    folder = folder_of(call, parent);
    notes_dry_run_submitted(json_string(run, "id"), folder);
    return mem_string(json_string(run, "id"));
}
