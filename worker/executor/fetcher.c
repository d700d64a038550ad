#include "executor/fetcher.h"

#include "common/clock.h"
#include "common/db/link.h"
#include "common/log.h"
#include "common/text.h"
#include "executor/dispatch.h"

#include <stdlib.h>
#include <string.h>

#define MOST_FAILURES 3
#define RETRY_MS 1000
/* A file above this leaves libpq with a buffer that is worth a new connection to get back. */
#define HUGE_BYTES ((size_t)16 << 20)

struct fetcher {
    struct workload *workload;
    struct link *link;
    char attempt_id[UUID_SIZE]; /* that the last file was asked for */
    int64_t not_before_ms;
};

static struct execution *find_asker(const struct fetcher *fetcher)
{
    struct execution *execution;

    TAILQ_FOREACH (execution, &fetcher->workload->executions, link)
        if (strcmp(execution->claim.attempt_id, fetcher->attempt_id) == 0)
            break;
    return execution;
}

static void on_failure(struct fetcher *fetcher, struct execution *execution, const struct error *err)
{
    fetcher->not_before_ms = clock_ms() + RETRY_MS;
    if (!err->sqlstate[0])
        return; /* the link reports a lost connection itself */
    log_error(err);
    if (execution && execution->lacks_files && ++execution->fetch_failures == MOST_FAILURES)
        execution_conclude(execution, OUR_FAILURE, "one of its files could not be read from the database");
}

/* The cache files the bytes under their own SHA-256, so the job finds them only if they are what its ticket names. */
static void on_file(void *owner, const PGresult *rows, const struct error *err)
{
    struct fetcher *fetcher = owner;
    struct file_cache *cache = &fetcher->workload->files;
    struct execution *execution = find_asker(fetcher);
    const struct job_file *wanted;
    AUTO_BUF bytes = {0};

    if (err) {
        on_failure(fetcher, execution, err);
        return;
    }
    if (db_value(rows, 0, 1).length > HUGE_BYTES) {
        link_reconnect(fetcher->link);
        fetcher->workload->events->changed(fetcher->workload->owner);
    }
    wanted = execution ? dispatch_find_files(execution) : NULL;
    if (!wanted || !span_equal(wanted->sha256, db_value(rows, 0, 0)))
        return;
    buf_add(&bytes, db_value(rows, 0, 1));
    file_cache_add(cache, execution->ticket.principal_id, &bytes);
    if (dispatch_find_files(execution) == wanted)
        execution_conclude(execution, REFUSED, "one of its files was changed after the ticket was issued");
    file_cache_trim(cache);
}

static struct execution *next_or_first(const struct workload *workload, struct execution *execution)
{
    return execution && TAILQ_NEXT(execution, link) ? TAILQ_NEXT(execution, link) : TAILQ_FIRST(&workload->executions);
}

/* Executions take turns, a file at a time. */
void fetcher_advance(struct fetcher *fetcher)
{
    struct execution *first = next_or_first(fetcher->workload, find_asker(fetcher)), *execution = first;
    const struct job_file *missing = NULL;

    while (execution && !(missing = dispatch_find_files(execution))) {
        execution = next_or_first(fetcher->workload, execution);
        if (execution == first)
            return;
    }
    if (!missing || clock_ms() < fetcher->not_before_ms || !link_demand(fetcher->link))
        return;
    text_copy(fetcher->attempt_id, sizeof fetcher->attempt_id, execution->claim.attempt_id);
    link_send(
        fetcher->link, "select $3::bytea, runmoat_worker.fetch_file($1, $2, $3)",
        DB_ARGS(DB_TEXT(fetcher->workload->host->worker_id), DB_TEXT(fetcher->attempt_id), DB_BYTES(missing->sha256)),
        on_file);
}

static void on_idle(void *owner)
{
    fetcher_advance(owner);
}

struct fetcher *fetcher_open(struct workload *workload, const char *database_url)
{
    static const struct link_events events = {.idle = on_idle};
    struct fetcher *fetcher = mem_zeroed(sizeof *fetcher);

    fetcher->workload = workload;
    fetcher->link =
        link_open_on_demand(workload->host->loop, database_url, "runmoat worker", DB_SERVICE_SESSION, &events, fetcher);
    return fetcher;
}

void fetcher_close(struct fetcher *fetcher)
{
    link_close(fetcher->link);
    free(fetcher);
}
