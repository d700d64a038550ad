#include "cli/session.h"
#include "cli/follow.h"
#include "cli/render.h"
#include "common/files.h"
#include "common/text.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The most that any policy can allow. */
#define FILE_MAX_BYTES (128 << 20)

static int open_session(const struct call *call, struct error *err)
{
    AUTO_API api = {0};
    AUTO_JSON *session = api_open(&api, call, LOGIN_USER, err) < 0 ? NULL : session_open(&api, call, err);

    if (!json_string(session, "id"))
        return -1;
    if (call_flag(call, "json"))
        render_json(session);
    else
        puts(json_string(session, "id"));
    return 0;
}

static const struct flag open_flags[] = {SESSION_FLAGS, JSON_FLAG, {0}};

const struct command command_session_open = {
    .name = "session open",
    .operands = "",
    .summary = "Open a sandbox that lasts, and print its id",
    .details = "Run cells in it with \"runmoat run --session ID\" or \"runmoat shell ID\".",
    .flags = open_flags,
    .run = open_session,
};

static int close_session(struct api *api, const struct call *call, const char *session_id, struct error *err)
{
    AUTO_JSON *done = api_call(api, API_POST(NULL), err, "/v1/runs/%s/close", session_id);

    if (done)
        printf(cJSON_IsTrue(json_get(done, "changed")) ? "Closing %s.\n" : "%s has already ended.\n", session_id);
    return done ? 0 : -1;
}

static int run_close(const struct call *call, struct error *err)
{
    return api_with_run(call, close_session, err);
}

const struct command command_session_close = {
    .name = "session close",
    .operands = "SESSION",
    .summary = "End a session; its files can still be read",
    .fewest = 1,
    .most = 1,
    .run = run_close,
};

static int put(struct api *api, const struct call *call, const char *session_id, struct error *err)
{
    const char *file = call->operands.items[1],
               *path = call->operands.count > 2 ? call->operands.items[2] : basename(file);
    struct api_request request = {.method = "PUT"};
    AUTO_FREE char *route = mem_printf("/v1/runs/%s/file", session_id);
    AUTO_JSON *cell = NULL;
    AUTO_JSON *ended = NULL;
    AUTO_BUF content = {0};
    struct stat status = {0};

    if (stat(file, &status) < 0 || file_read(file, FILE_MAX_BYTES, &content, err) < 0)
        return status.st_mode ? -1 : error_errno(err, "could not read %s", file);
    request.query =
        QUERY("path", path, "executable", S_ISREG(status.st_mode) && (status.st_mode & S_IXUSR) ? "true" : "false");
    request.bytes = buf_span(&content);
    cell = api_call(api, request, err, "%s", route);
    ended = json_string(cell, "id")
                ? follow_run(api, json_string(cell, "id"), FOLLOW_TO_END | FOLLOW_CANCELS | FOLLOW_SILENT, err)
                : NULL;
    if (!ended)
        return -1;
    follow_print_reason(ended);
    return span_is(span_of(json_string(ended, "status")), "succeeded") ? 0 : 1;
}

static int run_put(const struct call *call, struct error *err)
{
    return api_with_run(call, put, err);
}

const struct command command_session_put = {
    .name = "session put",
    .operands = "SESSION FILE [PATH]",
    .summary = "Copy a file into a session",
    .details = "PATH is where it goes in the workspace; by default, the file's own name.",
    .fewest = 2,
    .most = 3,
    .run = run_put,
};

static int get(struct api *api, const struct call *call, const char *run_id, struct error *err)
{
    AUTO_FREE char *route = mem_printf("/v1/runs/%s/file", run_id);
    AUTO_BUF content = {0};

    if (api_fetch(api, API_GET("path", call->operands.items[1]), route, &content, err) < 0)
        return -1;
    if (call->operands.count > 2)
        return file_write(call->operands.items[2], buf_span(&content), err);
    if (isatty(STDOUT_FILENO))
        text_show_span(stdout, buf_span(&content), SHOW_LINES);
    else
        fwrite(buf_span(&content).data, 1, content.length, stdout);
    return 0;
}

static int run_get(const struct call *call, struct error *err)
{
    return api_with_run(call, get, err);
}

const struct command command_session_get = {
    .name = "session get",
    .operands = "RUN PATH [FILE]",
    .summary = "Copy a file out of a session, or out of any run",
    .details = "With no FILE it is printed. A session's files are as its last cell to finish left them.",
    .fewest = 2,
    .most = 3,
    .run = run_get,
};
