#include "cli/displays.h"
#include "cli/follow.h"
#include "cli/session.h"
#include "cli/statement.h"
#include "common/log.h"
#include "common/text.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#define STATEMENT_MAX_BYTES (16 << 20)
#define LOOK_FOR_OUTPUT_MS 500

struct shell {
    struct api *api;
    const struct call *call;
    const char *session_id, *language, *shell_language;
    bool at_terminal, input_has_ended;
    struct follower between_cells;
    struct buf typed; /* read, and not yet part of a statement */
    int status;       /* 1 once a cell has failed, unless a person is there to see it */
};

static void ignore_signal(int number)
{
}

/* Prints what the session has printed between cells. Fails if the session has ended. */
static int catch_up(struct shell *shell, struct error *err)
{
    AUTO_JSON *session = follow_on(shell->api, shell->session_id, &shell->between_cells, err);

    if (!json_string(session, "finished_at"))
        return session ? 0 : -1;
    error_set(err, "the session has ended. %s", json_string(session, "reason") ? json_string(session, "reason") : "");
    return error_hint(err, "To go on from its files: runmoat shell --files-from %s", shell->session_id);
}

/* Moves a line from what was typed to the statement. Returns 1, 0 after Ctrl-C, or -1. */
static int read_line(struct shell *shell, struct buf *statement, struct error *err)
{
    char block[4096];
    const char *end;

    while (!(end = memchr(buf_span(&shell->typed).data, '\n', shell->typed.length))) {
        int ready = shell->input_has_ended ? 1 : poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, LOOK_FOR_OUTPUT_MS);
        ssize_t got = ready > 0 && !shell->input_has_ended ? read(STDIN_FILENO, block, sizeof block) : 0;

        if (ready < 0)
            return errno == EINTR ? 0 : error_errno(err, "could not read standard input");
        if (ready == 0 && catch_up(shell, err) < 0)
            return -1;
        if (shell->typed.length + statement->length > STATEMENT_MAX_BYTES)
            return error_set(err, "a statement is above the limit of %d bytes", STATEMENT_MAX_BYTES);
        shell->input_has_ended = ready > 0 && got <= 0;
        buf_add(&shell->typed, shell->input_has_ended ? span_of("\n") : (struct span){block, (size_t)got});
    }
    buf_append(statement, shell->typed.data, (size_t)(end + 1 - shell->typed.data));
    buf_drop_front(&shell->typed, (size_t)(end + 1 - shell->typed.data));
    return 1;
}

static bool has_more_at_once(const struct shell *shell)
{
    return shell->typed.length > 0 || poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 0) > 0;
}

/* In text that is pasted or piped, an empty line does not end a block if the line after it is indented. */
static bool block_goes_on(struct shell *shell, const struct buf *statement)
{
    char next;

    if (!span_ends(buf_span(statement), "\n\n") && !span_ends(buf_span(statement), "\n\r\n"))
        return false;
    if (shell->typed.length == 0 && has_more_at_once(shell) && read(STDIN_FILENO, &next, 1) == 1)
        buf_append(&shell->typed, &next, 1);
    return shell->typed.length > 0 && strchr(" \t\r\n", shell->typed.data[0]);
}

static int read_statement(struct shell *shell, struct buf *statement, struct error *err)
{
    do {
        int got;

        if (shell->at_terminal)
            fputs(statement->length > 0 ? "... " : ">>> ", stderr);
        got = read_line(shell, statement, err);
        if (got < 0)
            return -1;
        if (got == 0) {
            fputc('\n', stderr);
            buf_free(statement);
            buf_free(&shell->typed);
        }
    } while (!shell->input_has_ended &&
             (statement->length == 0 || !statement_is_whole(buf_span(statement)) || block_goes_on(shell, statement)));
    return 0;
}

static int run_cell(struct shell *shell, const char *source, struct error *err)
{
    bool is_command = source[0] == '!';
    AUTO_JSON *body = cJSON_CreateObject();
    AUTO_JSON *cell = NULL;
    AUTO_JSON *ended = NULL;

    json_add_text(body, "session", shell->session_id);
    json_add_text(body, "language", is_command ? shell->shell_language : shell->language);
    json_add_text(body, "source", source + is_command);
    json_add_text(body, "timeout", call_flag(shell->call, "timeout"));
    cJSON_AddBoolToObject(body, "interactive", shell->at_terminal);
    cell = api_call(shell->api, (struct api_request){.method = "POST", .query = QUERY("output", "none"), .body = body},
                    err, "/v1/runs");
    if (json_string(cell, "id"))
        ended = follow_run(
            shell->api, json_string(cell, "id"),
            FOLLOW_TO_END | FOLLOW_CANCELS | (shell->at_terminal ? FOLLOW_TYPING | FOLLOW_TELLS_TYPING : 0), err);
    if (!ended || displays_print(shell->api, json_string(cell, "id"), true, err) < 0)
        return -1;
    follow_print_reason(ended);
    if (!shell->at_terminal && !span_is(span_of(json_string(ended, "status")), "succeeded"))
        shell->status = 1;
    return 0;
}

static bool is_exit(const char *source)
{
    static const char *const words[] = {"exit", "exit()", "quit", "quit()", ".exit"};
    struct span line = {source, strcspn(source, "\r\n")};

    for (size_t i = 0; i < COUNT(words); i++)
        if (span_is(line, words[i]))
            return true;
    return false;
}

static int converse(struct shell *shell, struct error *err)
{
    while (!shell->input_has_ended) {
        AUTO_BUF statement = {0};

        if (shell->at_terminal)
            sigaction(SIGINT, &(struct sigaction){.sa_handler = ignore_signal}, NULL);
        else
            signal(SIGINT, SIG_DFL);
        signal(SIGTERM, SIG_DFL);
        if (catch_up(shell, err) < 0 || read_statement(shell, &statement, err) < 0)
            return -1;
        text_to_unix(&statement);
        if (is_exit(buf_span(&statement).data))
            break;
        if (strspn(buf_span(&statement).data, " \t\n") == statement.length)
            continue;
        if ((text_is_valid(buf_span(&statement)) ? run_cell(shell, statement.data, err)
                                                 : error_set(err, "that is not UTF-8")) < 0) {
            if (!shell->at_terminal)
                return -1;
            log_print_error(err);
        }
    }
    if (shell->at_terminal && shell->input_has_ended)
        fputc('\n', stderr);
    return shell->status;
}

static cJSON *find_session(struct api *api, const char *word, struct error *err)
{
    AUTO_FREE char *id = api_find_run(api, word, err);
    cJSON *run = id ? api_call(api, API_GET("output", "none"), err, "/v1/runs/%s", id) : NULL;

    if (run && !span_is(span_of(json_string(run, "kind")), "session")) {
        error_set(err, "run %s is not a session", id);
        json_release(&run);
    }
    return run;
}

static int run(const struct call *call, struct error *err)
{
    bool is_own = call->operands.count == 0;
    AUTO_API api = {0};
    AUTO_FREE char *shell_language =
        api_open(&api, call, LOGIN_USER, err) < 0 ? NULL : session_language_that(&api, "is_shell", err);
    AUTO_JSON *session = !shell_language ? NULL
                         : is_own        ? session_open(&api, call, err)
                                         : find_session(&api, call->operands.items[0], err);
    struct shell shell = {.api = &api,
                          .call = call,
                          .session_id = json_string(session, "id"),
                          .language = call_flag(call, "language") ? call_flag(call, "language")
                                                                  : json_string(session, "language"),
                          .shell_language = shell_language,
                          .at_terminal = follow_has_terminal(),
                          .between_cells = {.cursor = "latest"}};
    struct error ignored;
    int status;

    if (!shell.session_id)
        return -1;
    if (shell.at_terminal)
        fprintf(stderr, "Session %s. !COMMAND runs in a shell. Ctrl-C stops a cell, and Ctrl-D leaves.\n",
                shell.session_id);
    status = converse(&shell, err);
    buf_free(&shell.typed);
    if (is_own && !call_flag(call, "keep"))
        cJSON_Delete(api_call(&api, API_POST(NULL), &ignored, "/v1/runs/%s/close", shell.session_id));
    else if (is_own)
        fprintf(stderr, "runmoat: the session stays open: runmoat shell %s\n", shell.session_id);
    return status;
}

static const struct flag flags[] = {
    SESSION_FLAGS,
    {"timeout", "TIME", "wall time for each cell", 't'},
    {"keep", NULL, "leave the new session open at the end", 0},
    {0},
};

const struct command command_shell = {
    .name = "shell",
    .operands = "[SESSION]",
    .summary = "Give a prompt in a session",
    .details =
        "With no SESSION it opens one, and closes it at the end. Each statement is a cell; a block ends at an empty\n"
        "line, and one with a bracket left open at two. A line that begins with ! is a shell command. With input that\n"
        "is not a terminal, it exits with 1 if any cell failed.",
    .flags = flags,
    .most = 1,
    .run = run,
};
