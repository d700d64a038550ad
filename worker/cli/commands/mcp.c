/* MCP on stdio. The protocol is in SQL; this carries lines to it, and asks again about the calls that are running. */
#include "cli/api.h"
#include "common/clock.h"
#include "common/crypto.h"
#include "common/log.h"
#include "common/process.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LINE_MAX_BYTES (48 << 20)
#define LONGEST_POLL_MS 100
#define INVALID_REQUEST (-32600)
#define INTERNAL_ERROR (-32603)

struct relay {
    const struct call *call;
    struct api api;
    bool connected;
    char session[UUID_SIZE];
    cJSON *running; /* the state to resume each call with */
    struct buf unread;
    bool skipping; /* the rest of a line that is too long */
};

static void print_line(const char *line)
{
    puts(line);
    fflush(stdout);
}

static void print_error(const cJSON *id, int code, const struct error *err)
{
    AUTO_FREE char *message = mem_printf("runmoat: %s. %s", err->message, err->hint);
    AUTO_JSON *answer = cJSON_CreateObject();
    cJSON *failure = cJSON_AddObjectToObject(answer, "error");
    AUTO_FREE char *line = NULL;

    cJSON_AddStringToObject(answer, "jsonrpc", "2.0");
    cJSON_AddItemToObject(answer, "id", id ? cJSON_Duplicate(id, true) : cJSON_CreateNull());
    json_add_integer(failure, "code", code);
    cJSON_AddStringToObject(failure, "message", message);
    line = json_print(answer);
    print_line(line);
}

/* Connects anew after any failure, so that a stack which comes up later is found. */
static void send_request(struct relay *relay, const cJSON *body, const cJSON *id)
{
    AUTO_JSON *answer = NULL;
    struct error err = {0};

    relay->connected = relay->connected || api_open(&relay->api, relay->call, LOGIN_USER, &err) == 0;
    answer = relay->connected ? api_call(&relay->api, API_POST(body), &err, "/v1/mcp") : NULL;
    if (!answer) {
        api_close(&relay->api);
        relay->connected = false;
        log_print_error(&err);
        if (id)
            print_error(id, INTERNAL_ERROR, &err);
    }
    if (json_string(answer, "line"))
        print_line(json_string(answer, "line"));
    if (cJSON_IsObject(json_get(answer, "resume")))
        cJSON_AddItemToArray(relay->running, cJSON_DetachItemFromObjectCaseSensitive(answer, "resume"));
}

/* A cancelled call gets no answer. */
static void forget_cancelled(struct relay *relay, const cJSON *message)
{
    cJSON *call;

    if (!span_is(span_of(json_string(message, "method")), "notifications/cancelled"))
        return;
    cJSON_ArrayForEach (call, relay->running)
        if (cJSON_Compare(json_get(call, "id"), json_get(json_get(message, "params"), "requestId"), true)) {
            cJSON_Delete(cJSON_DetachItemViaPointer(relay->running, call));
            return;
        }
}

static void relay_line(struct relay *relay, struct span line)
{
    AUTO_FREE char *text = span_string(line);
    AUTO_FREE char *encoded = crypto_base64(line);
    AUTO_JSON *body = cJSON_CreateObject();
    struct error ignored;
    AUTO_JSON *message = json_parse_exact(text, &ignored);

    if (strspn(text, " \t\r") == line.length)
        return;
    forget_cancelled(relay, message);
    cJSON_AddStringToObject(body, "session", relay->session);
    cJSON_AddStringToObject(body, "message", encoded);
    send_request(relay, body, json_get(message, "method") ? json_get(message, "id") : NULL);
}

static void resume_all(struct relay *relay)
{
    for (int left = cJSON_GetArraySize(relay->running); left > 0; left--) {
        AUTO_JSON *body = cJSON_CreateObject();

        cJSON_AddItemToObject(body, "resume", cJSON_DetachItemFromArray(relay->running, 0));
        send_request(relay, body, json_get(json_get(body, "resume"), "id"));
    }
}

static void take_input(struct relay *relay, struct span bytes)
{
    struct error err;

    for (const char *end; bytes.length > 0;) {
        size_t length = (end = memchr(bytes.data, '\n', bytes.length)) ? (size_t)(end - bytes.data) : bytes.length;

        if (!relay->skipping)
            buf_append(&relay->unread, bytes.data, length);
        if (relay->unread.length > LINE_MAX_BYTES) {
            error_set(&err, "a message is above the limit of %d MiB", LINE_MAX_BYTES >> 20);
            print_error(NULL, INVALID_REQUEST, &err);
            buf_free(&relay->unread);
            relay->skipping = true;
        }
        if (!end)
            return;
        relay_line(relay, buf_span(&relay->unread));
        buf_free(&relay->unread);
        relay->skipping = false;
        bytes = (struct span){end + 1, bytes.length - length - 1};
    }
}

/* Relays standard input until it ends, and then until the calls that are running have been answered. */
static void serve(struct relay *relay)
{
    struct pollfd input = {STDIN_FILENO, POLLIN, 0};
    int64_t last_input_ms = clock_ms();

    while (input.fd >= 0 || relay->running->child) {
        int64_t pause_ms = 1 + (clock_ms() - last_input_ms) / 8;
        char block[65536];
        ssize_t got;

        if (poll(&input, 1,
                 !relay->running->child       ? -1
                 : pause_ms < LONGEST_POLL_MS ? (int)pause_ms
                                              : LONGEST_POLL_MS) > 0) {
            got = read(STDIN_FILENO, block, sizeof block);
            take_input(relay, got > 0 ? (struct span){block, (size_t)got} : span_of("\n"));
            input.fd = got > 0 ? input.fd : -1;
            last_input_ms = clock_ms();
        }
        resume_all(relay);
    }
}

static void print_config(void)
{
    AUTO_JSON *config = cJSON_CreateObject();
    cJSON *entry = cJSON_AddObjectToObject(cJSON_AddObjectToObject(config, "mcpServers"), "runmoat"), *variables;
    AUTO_FREE char *self = process_self();
    AUTO_FREE char *file = getenv("RUNMOAT_CONFIG") ? realpath(getenv("RUNMOAT_CONFIG"), NULL) : NULL;
    AUTO_FREE char *text = NULL;

    cJSON_AddStringToObject(entry, "command", self);
    json_append_string(cJSON_AddArrayToObject(entry, "args"), "mcp");
    variables = cJSON_AddObjectToObject(entry, "env");
    for (const char *const *name = ARGV("RUNMOAT_URL", "RUNMOAT_API_KEY", "RUNMOAT_DATABASE_URL", "RUNMOAT_STATE_DIR");
         *name; name++)
        if (getenv(*name))
            cJSON_AddStringToObject(variables, *name, getenv(*name));
    if (file)
        cJSON_AddStringToObject(variables, "RUNMOAT_CONFIG", file);
    text = mem_checked(cJSON_Print(config));
    puts(text);
}

static int run(const struct call *call, struct error *err)
{
    struct relay relay = {.call = call};

    if (call_flag(call, "print-config")) {
        print_config();
        return 0;
    }
    relay.running = cJSON_CreateArray();
    crypto_uuid(relay.session);
    serve(&relay);
    json_release(&relay.running);
    buf_free(&relay.unread);
    api_close(&relay.api);
    return 0;
}

static const struct flag flags[] = {
    {"print-config", NULL, "print an entry for an MCP client's configuration, with the present settings", 0}, {0}};

const struct command command_mcp = {
    .name = "mcp",
    .operands = "",
    .summary = "Serve the Model Context Protocol on standard input and output",
    .flags = flags,
    .run = run,
};
