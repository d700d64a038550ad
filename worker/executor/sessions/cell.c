#include "executor/sessions/cell.h"

#include "common/clock.h"
#include "executor/capture.h"
#include "executor/plan.h"
#include "executor/sessions/session.h"
#include "executor/staging.h"

#include <stdlib.h>
#include <string.h>

static struct session *session_of(const struct execution *cell)
{
    return cell->driver_state;
}

static struct sandbox *sandbox_of(const struct execution *cell)
{
    return session_of(cell)->execution->sandbox;
}

void cell_join(struct execution *cell)
{
    const struct execution *session = session_find(cell->workload, cell->session_id);

    if (!session)
        return;
    image_release(&cell->image);
    cell->image = image_hold(session->image);
    cell->lease_ms = session->lease_ms;
}

bool cell_has_session(struct execution *cell)
{
    struct execution *found = session_find(cell->workload, cell->session_id);
    const struct session *session = found ? session_if_idle(found) : NULL;

    if (session && session->last_cell != cell->claim.cell_before)
        session_end(found, OUR_FAILURE, "the database has lost the result of a cell that ran");
    if (found && found->phase != ENDED && found->is_session &&
        strcmp(found->ticket.owner_id, cell->ticket.owner_id) == 0) {
        cell->awaits_session = !session || clock_ms() >= cell->workload->in_touch_until_ms;
        cell->idle_memory_mb = found->idle_memory_mb;
        return !cell->awaits_session;
    }
    session_end_cell(found, cell);
    return false;
}

static void on_output(void *owner, enum stream stream, struct span bytes)
{
    struct execution *cell = owner;

    if (cell->stage->has_started)
        capture_output(cell, stream, bytes);
    else
        session_add_output(session_of(cell), stream, bytes);
}

static bool on_product(void *owner, struct frame frame)
{
    struct execution *cell = owner;
    AUTO_FREE char *why = NULL;
    int32_t number;

    if (frame.type == FRAME_VARIABLES_LOST) {
        cell->variables_lost = true;
        return true;
    }
    if (frame.type != FRAME_NOT_WRITTEN)
        return frame.type != FRAME_NOTE && frame.type != FRAME_REPLY && capture_product(cell, frame);
    if (!frame_head(&frame, &number, sizeof number) || frame.payload.length > WORKSPACE_PATH_MAX)
        return false;
    why = mem_printf("its file %.*s could not be written: %s", (int)frame.payload.length, frame.payload.data,
                     strerror(number));
    stage_stop(cell->stage, REFUSED, why);
    return true;
}

/* If the runner did not see the cell through, the session ends with it. */
static void conclude(struct execution *cell)
{
    struct execution *session = session_of(cell)->execution;
    enum ending ending = cell->stage->ending;
    AUTO_FREE char *detail = mem_string(cell->stage->detail ? cell->stage->detail : "the runner stopped answering");
    bool goes_on = cell->stage->is_whole;

    cell->is_collected = goes_on;
    cell->variables_lost = cell->variables_lost || !goes_on;
    session->given_files = MIN(session->given_files + cell->changes.count, 2 * (size_t)WORKSPACE_PATHS_MAX);
    execution_conclude(cell, ending, detail);
    if (!goes_on)
        session_end(session,
                    ending == OUT_OF_MEMORY || ending == WORKER_OUT_OF_MEMORY || ending == OUR_FAILURE
                        ? ending
                        : CONTAINER_FAILED,
                    detail);
}

static void on_run_ended(void *owner)
{
    capture_end_of_program(owner);
    conclude(owner);
}

/* A cell is a stage in a sandbox that has run code, and has the session's limits. */
static struct stage_request in_session(const struct execution *cell, struct stage_request request)
{
    request.in_session = request.follows_code = true;
    request.limits =
        (struct cgroup_limits){cell->limits.memory_mb, cell->limits.cpu_millicores, cell->limits.processes};
    request.input_mb = 0;
    return request;
}

/* Returns SESSION_INTERPRETERS if the session has no room for another. */
static uint32_t interpreter_for(struct session *session, const cJSON *language)
{
    uint32_t number = 0;

    while (number < SESSION_INTERPRETERS && session->interpreters[number] && session->interpreters[number] != language)
        number++;
    if (number < SESSION_INTERPRETERS)
        session->interpreters[number] = language;
    return number;
}

static void run(struct execution *cell, struct buf *frames)
{
    static const struct stage_events events = {on_output, on_product, on_run_ended};

    plan_cell(frames, cell->image, cell->language, &cell->job, &cell->limits,
              json_get(cell->language, "cells") ? interpreter_for(session_of(cell), cell->language) : 0,
              cell->claim.cell);
    capture_start_program(cell, sandbox_of(cell), in_session(cell, staging_program(cell, &cell->limits, &cell->job)),
                          frames, &events);
}

static void on_compiled(void *owner)
{
    struct execution *cell = owner;
    AUTO_BUF frames = {0};

    cell->usage.compile_ms = cell->stage->wall_ms;
    if (cell->stage->ending != EXITED) {
        conclude(cell);
        return;
    }
    stage_close(&cell->stage);
    run(cell, &frames);
}

static void begin(struct execution *cell)
{
    static const struct stage_events events = {on_output, on_product, on_compiled};
    struct session *session = session_of(cell);
    AUTO_BUF frames = {0};

    session->last_cell = cell->claim.cell;
    cell->isolation = session->execution->isolation;
    cell->given_files += session->execution->given_files;
    cell->job.session_env = buf_span(&session->env);
    cell->limits.compile_memory_mb = cell->limits.memory_mb;
    plan_files(&frames, cell->language, &cell->job);
    if (!cell->job.entry || !plan_compiles(cell->language, &cell->job)) {
        run(cell, &frames);
        return;
    }
    plan_compile(&frames, cell->image, cell->language, &cell->job, &cell->limits);
    cell->phase = COMPILING;
    cell->stage =
        stage_start(sandbox_of(cell), in_session(cell, staging_compile(cell, &cell->limits)), &frames, &events, cell);
}

/* The cell may have been cancelled meanwhile. One that has been lent the sandbox since then waits for its own answer.
 */
static void on_layers_added(void *owner, const struct error *err)
{
    struct session *session = owner;

    if (--session->layers_on_their_way > 0 || !session->cell || session->cell->stage)
        return;
    if (err)
        execution_conclude(session->cell, REFUSED, err->message);
    else
        begin(session->cell);
}

/* Leaves out those that are the latest in their places. */
static struct layer_ids new_layers(const struct session *session, const struct layer_set *wanted)
{
    struct layer_ids ids = layer_set_ids(wanted);

    for (int mount = 0; mount < LAYER_MOUNTS; mount++) {
        const char *latest = layer_set_ids(&session->execution->layers).at[mount];

        for (size_t i = 0; i < session->added_count; i++)
            if (layer_set_ids(&session->added_layers[i]).at[mount])
                latest = layer_set_ids(&session->added_layers[i]).at[mount];
        if (span_equal(span_of(latest), span_of(ids.at[mount])))
            ids.at[mount] = NULL;
    }
    return ids;
}

/* The session takes over the layers. The cell keeps the list of what they hold, for its result. */
static void add_layers(struct session *session, struct execution *cell, struct layer_ids ids)
{
    session->layers_on_their_way++;
    sandbox_add_layers(sandbox_of(cell), ids, on_layers_added, session);
    session->added_layers =
        mem_checked(reallocarray(session->added_layers, session->added_count + 1, sizeof *session->added_layers));
    session->added_layers[session->added_count] = cell->layers;
    session->added_layers[session->added_count++].installed = NULL;
    cell->layers = (struct layer_set){.installed = cell->layers.installed};
}

static void cancel(struct execution *cell)
{
    if (!cell->stage)
        execution_conclude(cell, CANCELLED, NULL);
    else if (cell->stage->phase < STAGE_COLLECTING)
        stage_stop(cell->stage, CANCELLED, NULL);
}

/* One that is dropped while it runs leaves the sandbox in no known state, so its session ends. */
static void close_cell(struct execution *cell)
{
    struct session *session = session_of(cell);

    session_take_back(session);
    if (cell->phase != ENDED)
        session_end(session->execution, OUR_FAILURE, "one of its cells was lost");
}

void cell_start(struct execution *cell)
{
    static const struct driver driver = {.close = close_cell, .cancel = cancel};
    struct session *session = session_if_idle(session_find(cell->workload, cell->session_id));
    struct layer_ids ids = new_layers(session, &cell->layers);
    const char *obstacle = NULL;

    if (json_get(cell->language, "cells") && interpreter_for(session, cell->language) == SESSION_INTERPRETERS)
        obstacle = "its session has as many interpreters as it may";
    else if (layer_ids_any(&ids) && !host_adds_layers(cell->workload->host))
        obstacle = "under gVisor or Docker an open session cannot be given packages; open another, with files_from";
    else if (layer_ids_any(&ids) && session->added_count >= LAUNCH_MOST_ADDED_LAYERS / LAYER_MOUNTS)
        obstacle = "its session has added packages as often as it may; open another, with files_from";
    if (obstacle) {
        layer_set_release(&cell->layers);
        execution_conclude(cell, REFUSED, obstacle);
        return;
    }
    cell->driver = &driver;
    cell->driver_state = session;
    cell->phase = RUNNING;
    session_lend(session, cell);
    if (layer_ids_any(&ids))
        add_layers(session, cell, ids);
    else
        begin(cell);
}
