#include "cli/request.h"

#include "base/files.h"
#include "base/text.h"
#include "cli/changeset.h"
#include "cli/program.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The most that any policy can allow. The policy's own limits are the database's to apply. */
#define INPUT_MAX_BYTES (128 << 20)

const struct flag request_flags[] = {
    {"language", "NAME", "python, javascript, cpp or bash; by default, from FILE's extension", 'l'},
    {"timeout", "TIME", "wall time, such as 5, 500ms or 2min", 't'},
    {"memory", "MIB", "memory, in MiB", 'm'},
    {"profile", "NAME", "default, fast or debug", 0},
    {"mode", "NAME", "run, test or lint", 0},
    {"stdin", "FILE", "input as text: UTF-16, a byte-order mark and CRLF become plain UTF-8", 0},
    {"expect", "FILE", "the text that the program should print", 0},
    {"dir", "FOLDER", "copy this folder in as the workspace; the folder itself is never changed", 'd'},
    {"include", "PATTERN", "with --dir, also copy what matches, though ignored, .env or .git (repeatable)", 0},
    {"files-from", "RUN", "start from the files that an earlier run left", 0},
    {"package", "NAME", "a pip or npm package, as NAME or NAME==VERSION (repeatable)", 'p'},
    {"label", "NAME=VALUE", "a label to find the run by (repeatable)", 0},
    {"priority", "N", "higher runs first, among your own runs", 0},
    {"idempotency-key", "KEY", "the same key and request give the same run", 0},
    JSON_FLAG,
    {0},
};

static const char SUBMIT[] =
    "select runmoat.submit($1, $2, entry => $3, files => $4, stdin_raw => $5, expected_stdout => $6, labels => $7,"
    "    args => array(select jsonb_array_elements_text($8)), packages => array(select jsonb_array_elements_text($9)),"
    "    files_from => $10, timeout => $11, memory_mb => $12, profile => $13, mode => $14, priority => $15,"
    "    idempotency_key => $16)::text";

static int read_input(const struct call *call, bool stdin_is_free, struct buf *input, struct error *err)
{
    if (call_flag(call, "stdin"))
        return file_read_text(call_flag(call, "stdin"), INPUT_MAX_BYTES, input, err);
    if (!stdin_is_free || isatty(STDIN_FILENO))
        return 0;
    if (poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 2000) == 0)
        fputs("runmoat: waiting for standard input to end; add </dev/null if the program needs none\n", stderr);
    if (file_read_fd(STDIN_FILENO, "standard input", INPUT_MAX_BYTES, input, err) < 0)
        return -1;
    if (text_is_utf16(buf_span(input)) || span_starts(buf_span(input), TEXT_BOM))
        fputs("runmoat: the input begins with a byte-order mark, and is passed on as it is; \"--stdin -\" would "
              "convert it to plain UTF-8\n",
              stderr);
    return 0;
}

static int check_number(const struct call *call, const char *flag, struct error *err)
{
    const char *text = call_flag(call, flag);
    int64_t number;

    if (text && !text_number(text, INT32_MIN, INT32_MAX, &number))
        return error_set(err, "--%s takes a whole number, not \"%s\"", flag, text);
    return 0;
}

static char *list_args(const struct call *call)
{
    AUTO_JSON *list = cJSON_CreateArray();

    for (size_t i = 1; i < call->operands.count; i++)
        json_append_string(list, call->operands.items[i]);
    return json_print(list);
}

static char *list_packages(const struct call *call)
{
    AUTO_JSON *list = cJSON_CreateArray();
    size_t at = 0;

    for (const char *name; (name = call_next(call, "package", &at));)
        json_append_string(list, name);
    return json_print(list);
}

static char *submit(PGconn *db, const struct call *call, const struct program *program, struct error *err)
{
    const char *expect = call_flag(call, "expect"), *earlier = call_flag(call, "files-from");
    AUTO_FREE char *files = program->files ? json_print(program->files) : NULL;
    AUTO_FREE char *packages = list_packages(call);
    AUTO_FREE char *args = list_args(call);
    AUTO_FREE char *labels = session_labels(call, err);
    AUTO_FREE char *files_from = NULL;
    AUTO_BUF expected = {0};
    AUTO_BUF input = {0};

    if (!labels || check_number(call, "memory", err) < 0 || check_number(call, "priority", err) < 0 ||
        (expect && file_read_text(expect, INPUT_MAX_BYTES, &expected, err) < 0) ||
        read_input(call, !program->from_stdin, &input, err) < 0)
        return NULL;
    files_from = earlier ? session_find_run(db, earlier, err) : NULL;
    if (earlier && !files_from)
        return NULL;
    return db_text(db, SUBMIT,
                   DB_ARGS(DB_TEXT(program->language), DB_TEXT(program->source.data), DB_TEXT(program->entry),
                           DB_TEXT(files), DB_BYTES(buf_span(&input)), DB_TEXT(expected.data), DB_TEXT(labels),
                           DB_TEXT(args), DB_TEXT(packages), DB_TEXT(files_from), DB_TEXT(call_flag(call, "timeout")),
                           DB_TEXT(call_flag(call, "memory")), DB_TEXT(call_flag(call, "profile")),
                           DB_TEXT(call_flag(call, "mode")), DB_TEXT(call_flag(call, "priority")),
                           DB_TEXT(call_flag(call, "idempotency-key"))),
                   err);
}

char *request_submit(PGconn *db, const struct call *call, struct error *err)
{
    struct program program;
    char *run_id = program_read(db, call, &program, err) < 0 ? NULL : submit(db, call, &program, err);

    program_free(&program);
    if (run_id && call_flag(call, "dir"))
        changeset_remember_folder(run_id, call_flag(call, "dir"));
    if (!run_id && strcmp(err->sqlstate, "22007") == 0)
        error_hint(err, "--timeout takes seconds, or a time with its unit, such as 500ms or 2min.");
    return run_id;
}
