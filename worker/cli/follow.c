#include "cli/follow.h"

#include "base/clock.h"
#include "base/text.h"

#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#define LONGEST_POLL_MS 40
#define PATIENCE_MS 2000
#define PAGE_CHUNKS 64

static const char STATE[] = "select to_json(s)::text from ("
                            "    select status, reason, exit_code, passed, finished_at is not null as finished,"
                            "           coalesce(exit_code, signal) is not null as exited"
                            "      from runmoat.runs where id = $1) as s";

/* A first read begins at the latest attempt. */
static const char CHUNKS[] = "select attempt, number, stream = 'stderr', data, case when $4 then text end"
                             "  from runmoat.output where run_id = $1 and (attempt, number) > ($2, $3)"
                             "   and attempt >= (select max(attempts) from runmoat.executions where run_id = $1)"
                             " order by attempt, number limit 64";

struct cursor {
    int64_t attempt, number;
};

static volatile sig_atomic_t interrupts;

static void on_interrupt(int number)
{
    if (++interrupts > 1)
        _exit(130);
}

static void write_chunk(const PGresult *rows, int row)
{
    FILE *out = db_integer(rows, row, 2) ? stderr : stdout;

    if (isatty(fileno(out)))
        text_show_span(out, db_value(rows, row, 4), SHOW_OUTPUT);
    else
        fwrite(db_value(rows, row, 3).data, 1, db_value(rows, row, 3).length, out);
    fflush(out);
}

/* Returns the number of chunks that it printed, or -1. */
static int print_page(PGconn *db, const char *run_id, struct cursor *cursor, struct error *err)
{
    AUTO_FREE char *attempt = mem_printf("%" PRId64, cursor->attempt);
    AUTO_FREE char *number = mem_printf("%" PRId64, cursor->number);
    const char *as_text = isatty(STDOUT_FILENO) || isatty(STDERR_FILENO) ? "true" : "false";
    AUTO_ROWS *rows =
        db_query(db, CHUNKS, DB_ARGS(DB_TEXT(run_id), DB_TEXT(attempt), DB_TEXT(number), DB_TEXT(as_text)), err);

    for (int row = 0; rows && row < PQntuples(rows); row++) {
        if (cursor->attempt > 0 && db_integer(rows, row, 0) != cursor->attempt)
            fputs("\nrunmoat: the worker was lost, and the program is running again from its start\n", stderr);
        *cursor = (struct cursor){db_integer(rows, row, 0), db_integer(rows, row, 1)};
        write_chunk(rows, row);
    }
    return rows ? PQntuples(rows) : -1;
}

static int print_all(PGconn *db, const char *run_id, struct cursor *cursor, struct error *err)
{
    int count;

    do
        count = print_page(db, run_id, cursor, err);
    while (count == PAGE_CHUNKS);
    return count;
}

cJSON *follow_run(PGconn *db, const char *run_id, unsigned how, struct error *err)
{
    int64_t began_ms = clock_ms(), cancelled_ms = 0;
    struct cursor cursor = {0};
    bool told = false;

    if (how & FOLLOW_CANCELS) {
        signal(SIGINT, on_interrupt);
        signal(SIGTERM, on_interrupt);
    }
    for (;;) {
        /* The state is read first: if it says finished, all the output is there. */
        cJSON *state = db_json(db, STATE, DB_ARGS(DB_TEXT(run_id)), err);
        int64_t waited_ms = clock_ms() - began_ms;
        bool queued = span_is(span_of(json_string(state, "status")), "queued");

        if (state && !(how & FOLLOW_SILENT) && print_all(db, run_id, &cursor, err) < 0)
            json_release(&state);
        /* With no worker to record a cancel there is nothing to wait for: the run will never start. */
        if (!state || !(how & FOLLOW_TO_END) || cJSON_IsTrue(json_get(state, "finished")) ||
            (queued && cancelled_ms > 0 && clock_ms() - cancelled_ms > PATIENCE_MS))
            return state;
        if (queued && !told && waited_ms > PATIENCE_MS) {
            told = true;
            fputs("runmoat: ", stderr);
            text_show(stderr, json_string(state, "reason") ? json_string(state, "reason") : "Waiting for a free slot.",
                      SHOW_ONE_LINE);
            fputc('\n', stderr);
        }
        json_release(&state);
        if (interrupts > 0 && cancelled_ms == 0) {
            cancelled_ms = clock_ms();
            if (db_run(db, "select runmoat.cancel($1)", DB_ARGS(DB_TEXT(run_id)), err) < 0)
                return NULL;
        }
        clock_sleep_ms(waited_ms / 8 < LONGEST_POLL_MS ? 1 + waited_ms / 8 : LONGEST_POLL_MS);
    }
}
