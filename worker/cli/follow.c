#include "cli/follow.h"

#include "base/clock.h"
#include "base/crypto.h"
#include "base/text.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

#define LONGEST_POLL_MS 40
#define PATIENCE_MS 2000
#define CURSOR_SIZE 48

static volatile sig_atomic_t interrupts;

static void on_interrupt(int number)
{
    if (++interrupts > 1)
        _exit(130);
}

bool follow_has_exited(const cJSON *run)
{
    return cJSON_IsNumber(json_get(run, "exit_code")) || cJSON_IsNumber(json_get(run, "signal"));
}

static void print_message(const cJSON *message)
{
    FILE *out = span_is(span_of(json_string(message, "stream")), "stderr") ? stderr : stdout;
    struct span bytes = span_of(json_string(message, "text"));
    AUTO_BUF exact = {0};

    if (cJSON_IsTrue(json_get(message, "retry")))
        fputs("\nrunmoat: the worker was lost, and the program is running again from its start\n", stderr);
    if (!span_is(span_of(json_string(message, "type")), "output") || !bytes.data)
        return;
    if (isatty(fileno(out))) {
        text_show_span(out, bytes, SHOW_OUTPUT);
    } else {
        if (json_string(message, "data") && crypto_unbase64_into(span_of(json_string(message, "data")), &exact))
            bytes = buf_span(&exact);
        fwrite(bytes.data, 1, bytes.length, out);
    }
    fflush(out);
}

/* Prints all that there is after the cursor, and returns the run as it stood when the last of that was read. */
static cJSON *print_news(struct api *api, const char *run_id, char cursor[CURSOR_SIZE], struct error *err)
{
    for (;;) {
        AUTO_JSON *page = api_call(api, API_GET("cursor", cursor), err, "/v1/runs/%s/output", run_id);
        const cJSON *message;

        if (!json_string(page, "cursor"))
            return NULL;
        cJSON_ArrayForEach (message, json_get(page, "messages"))
            print_message(message);
        text_copy(cursor, CURSOR_SIZE, json_string(page, "cursor"));
        if (!cJSON_IsTrue(json_get(page, "more")))
            return cJSON_DetachItemFromObjectCaseSensitive(page, "run");
    }
}

static void tell_why_it_waits(const cJSON *run)
{
    fputs("runmoat: ", stderr);
    text_show(stderr, json_string(run, "reason") ? json_string(run, "reason") : "Waiting for a free slot.",
              SHOW_ONE_LINE);
    fputc('\n', stderr);
}

cJSON *follow_run(struct api *api, const char *run_id, unsigned how, struct error *err)
{
    int64_t began_ms = clock_ms(), cancelled_ms = 0;
    char cursor[CURSOR_SIZE] = "latest";
    bool told = false;

    if (how & FOLLOW_CANCELS) {
        signal(SIGINT, on_interrupt);
        signal(SIGTERM, on_interrupt);
    }
    for (;;) {
        cJSON *run = how & FOLLOW_SILENT ? api_call(api, API_GET("output", "none"), err, "/v1/runs/%s", run_id)
                                         : print_news(api, run_id, cursor, err);
        int64_t waited_ms = clock_ms() - began_ms;
        bool queued = span_is(span_of(json_string(run, "status")), "queued");

        /* With no worker to record a cancel there is nothing to wait for: the run will never start. */
        if (!run || !(how & FOLLOW_TO_END) || json_string(run, "finished_at") ||
            (queued && cancelled_ms > 0 && clock_ms() - cancelled_ms > PATIENCE_MS))
            return run;
        if (queued && !told && waited_ms > PATIENCE_MS) {
            told = true;
            tell_why_it_waits(run);
        }
        json_release(&run);
        if (interrupts > 0 && cancelled_ms == 0) {
            AUTO_JSON *answer = api_call(api, API_POST(NULL), err, "/v1/runs/%s/cancel", run_id);

            cancelled_ms = clock_ms();
            if (!answer)
                return NULL;
        }
        clock_sleep_ms(waited_ms / 8 < LONGEST_POLL_MS ? 1 + waited_ms / 8 : LONGEST_POLL_MS);
    }
}
