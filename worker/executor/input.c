#include "executor/input.h"

#include <string.h>

static bool takes_input(const struct execution *execution)
{
    return execution->is_interactive && execution->phase == RUNNING && execution->stage &&
           !execution->stage->input_has_ended;
}

bool input_ask(struct workload *workload, struct link *link, link_reply *reply)
{
    const struct execution *execution;
    AUTO_BUF attempts = {0};
    AUTO_BUF counts = {0};

    if (!workload->input_likely)
        return false;
    workload->input_likely = false;
    TAILQ_FOREACH (execution, &workload->executions, link)
        if (takes_input(execution)) {
            buf_printf(&attempts, "%c%s", attempts.length > 0 ? ',' : '{', execution->claim.attempt_id);
            buf_printf(&counts, "%c%d", counts.length > 0 ? ',' : '{', execution->input_pieces);
        }
    if (attempts.length == 0)
        return false;
    buf_printf(&attempts, "}");
    buf_printf(&counts, "}");
    link_send(link, "select attempt_id::text, bytes from runmoat_worker.take_input($1, $2, $3)",
              DB_ARGS(DB_TEXT(workload->host->worker_id), DB_TEXT(attempts.data), DB_TEXT(counts.data)), reply);
    return true;
}

void input_deliver(struct workload *workload, const PGresult *rows)
{
    struct execution *execution;

    for (int row = 0; row < PQntuples(rows); row++)
        TAILQ_FOREACH (execution, &workload->executions, link) {
            if (!takes_input(execution) || !span_is(db_value(rows, row, 0), execution->claim.attempt_id))
                continue;
            execution->input_pieces++;
            if (db_value(rows, row, 1).data)
                stage_send(execution->stage, db_value(rows, row, 1));
            else
                stage_end_input(execution->stage);
        }
}
