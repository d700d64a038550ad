#include "verifier/history.h"

#include <stdlib.h>

static cJSON *body_of(const struct event *event)
{
    struct error ignored;

    return json_parse(event->body.data ? event->body.data : "", &ignored);
}

static void add_execution(struct history *history, cJSON *request)
{
    history->executions =
        mem_checked(reallocarray(history->executions, history->execution_count + 1, sizeof *history->executions));
    history->executions[history->execution_count++] = (struct execution_history){.request = request};
}

/* Returns the execution that an event's body names, or NULL. */
static struct execution_history *find_execution(const struct history *history, const cJSON *body)
{
    struct span id = span_of(json_string(body, "execution"));

    for (size_t i = history->execution_count; id.data && i-- > 0;)
        if (span_equal(id, span_of(json_string(history->executions[i].request, "execution"))))
            return &history->executions[i];
    return NULL;
}

static void begin(struct history *history, const struct event *event)
{
    buf_add(&history->actor, event->actor);
    if (!span_starts(event->kind, "run."))
        return;
    history->is_run = true;
    history->refused = span_is(event->kind, "run.refused");
    history->open_ended = span_is(event->kind, "run.opened");
    history->request = body_of(event);
    if (!history->refused && !history->open_ended)
        add_execution(history, history->request);
}

/* Only an execution's first result counts, so that appending another event cannot change it. */
static void end_execution(struct history *history, const struct event *event)
{
    cJSON *body = body_of(event);
    struct execution_history *execution = find_execution(history, body);

    if (!execution || execution->finished)
        cJSON_Delete(body);
    else
        execution->finished = body;
}

/* A run that waited for another's files has its job completed, once, before it is queued. */
static void release_execution(struct history *history, const struct event *event)
{
    AUTO_JSON *body = body_of(event);
    struct execution_history *execution = find_execution(history, body);

    if (!execution || execution->finished || !json_get(execution->request, "waits"))
        return;
    cJSON_DeleteItemFromObjectCaseSensitive(execution->request, "waits");
    if (json_get(body, "digests")) {
        cJSON_DeleteItemFromObjectCaseSensitive(execution->request, "digests");
        cJSON_AddItemToObject(execution->request, "digests", cJSON_DetachItemFromObjectCaseSensitive(body, "digests"));
    }
}

void history_add(struct history *history, const struct event *event)
{
    bool is_open = history->open_ended && !history->run_finished;

    if (history->length == 0)
        begin(history, event);
    else if (span_is(event->kind, "execution.finished"))
        end_execution(history, event);
    else if (span_is(event->kind, "execution.released"))
        release_execution(history, event);
    else if (is_open && span_is(event->kind, "execution.submitted"))
        add_execution(history, body_of(event));
    else if (is_open && span_is(event->kind, "run.finished"))
        history->run_finished = body_of(event);
    history->length = event->number;
}

void history_free(struct history *history)
{
    for (size_t i = 0; i < history->execution_count; i++) {
        if (history->open_ended)
            cJSON_Delete(history->executions[i].request);
        cJSON_Delete(history->executions[i].finished);
    }
    free(history->executions);
    buf_free(&history->id);
    buf_free(&history->actor);
    json_release(&history->request);
    json_release(&history->run_finished);
}

const struct execution_history *history_result(const struct history *history)
{
    static const struct execution_history none;
    const struct execution_history *execution =
        history->open_ended ? find_execution(history, history->run_finished) : history->executions;

    return execution ? execution : &none;
}

const cJSON *history_ending(const struct history *history)
{
    return history->refused      ? history->request
           : history->open_ended ? history->run_finished
                                 : history_result(history)->finished;
}

const char *history_digest(const cJSON *body, const char *name)
{
    return json_string(json_get(body, "digests"), name);
}
