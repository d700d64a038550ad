#include "launcher/requests.h"

#include "launcher/cgroups.h"
#include "launcher/launches.h"
#include "launcher/mounts.h"
#include "launcher/namespaces.h"
#include "launcher/runtime.h"
#include "runner/layout.h"

#include <stdio.h>

_Static_assert(LAUNCH_LAYERS == LAYER_MOUNTS, "a request has a key for each place that a layer may go");

/* One request, with the launch that its id names, if that is live. */
struct call {
    struct state *state;
    const struct launch_request *request;
    struct launch *launch;
    struct answer *answer;
};

static bool is_within(int64_t value, int64_t ceiling)
{
    return value >= 1 && value <= ceiling;
}

static const struct launch_ceilings *ceilings_for(const struct state *state, uint32_t purpose)
{
    return purpose < FOR_PROGRAM ? &state->settings.installer : &state->settings.program;
}

static int open_image(struct call *call, struct error *err)
{
    return mounts_open_image(call->state, call->request->image, &call->answer->reply.image, err);
}

static int close_image(struct call *call, struct error *err)
{
    mounts_close_image(call->state, call->request->image);
    return 0;
}

static int check_start(const struct call *call, struct error *err)
{
    if (call->request->id <= call->state->last_id)
        return error_set(err, "its id is not a new one");
    if (call->request->layers > ALL_LAYERS)
        return error_set(err, "no layer may be mounted there");
    call->state->last_id = call->request->id;
    return 0;
}

static int start_container(struct call *call, struct error *err)
{
    const struct launch_request *request = call->request;
    const struct launch_ceilings *ceilings = ceilings_for(call->state, request->purpose);
    enum launch_runtime runtime = call->state->settings.runtime;

    if (check_start(call, err) < 0)
        return -1;
    if (request->purpose > FOR_SPAWNER || (request->purpose != FOR_PROGRAM && request->layers != 0) ||
        (request->purpose == FOR_SPAWNER && runtime != RUNTIME_CRUN && runtime != RUNTIME_RUNC))
        return error_set(err, "there is no such kind of container");
    if (request->purpose < FOR_PROGRAM && !call->state->settings.installer_hosts[request->purpose][0])
        return error_set(err, "that installer has no registry");
    if (request->purpose != FOR_SPAWNER &&
        !(is_within(request->workspace_mb, ceilings->workspace_mb) && is_within(request->tmp_mb, ceilings->tmp_mb)))
        return error_set(err, "its sizes are not within the ceilings");
    if (!mounts_find_image(call->state, request->image))
        return error_set(err, "its image is not open");
    if (launches_start_container(call->state, request, call->answer->fds, err) < 0)
        return -1;
    call->answer->fd_count = runtime == RUNTIME_DOCKER ? 0 : 3;
    return 0;
}

static int start_sandbox(struct call *call, struct error *err)
{
    const struct launch *spawner = launches_find(call->state, call->request->spawner);
    const struct launch *template = launches_find(call->state, call->request->template);

    if (check_start(call, err) < 0)
        return -1;
    if (!spawner || spawner->purpose != FOR_SPAWNER)
        return error_set(err, "its spawner is gone");
    if (template && (template->purpose != FOR_TEMPLATE || template->spawner != spawner->id))
        return error_set(err, "its container has no such template");
    if (call->request->purpose == FOR_TEMPLATE && (template || call->request->layers != 0))
        return error_set(err, "a template has only the image");
    if (launches_start_sandbox(call->state, call->request, spawner, template, call->answer->fds, err) < 0)
        return -1;
    call->answer->fd_count = 2;
    return 0;
}

/* This takes the worker's word for a pid. A worker that has Docker's socket is as good as root already. */
static int adopt(struct call *call, struct error *err)
{
    if (call->state->settings.runtime != RUNTIME_DOCKER)
        return error_set(err, "only a container of Docker's can be adopted");
    return launches_adopt(call->launch, call->request->pid, err);
}

static int limit(struct call *call, struct error *err)
{
    struct cgroup_limits wanted = call->request->limits;
    struct cgroup_limits most = ceilings_for(call->state, call->launch->purpose)->limits;

    if (!is_within(wanted.memory_mb, most.memory_mb) || !is_within(wanted.cpu_millicores, most.cpu_millicores) ||
        !is_within(wanted.tasks, most.tasks))
        return error_set(err, "its limits are not within the ceilings");
    return launches_limit(call->launch, wanted, err);
}

static int listen_inside(struct call *call, struct error *err)
{
    struct launch *launch = call->launch;

    if (launch->purpose >= FOR_PROGRAM || launch->listeners >= LAUNCH_MOST_LISTENERS ||
        !is_within(call->request->port, UINT16_MAX))
        return error_set(err, "it may not have that listener");
    call->answer->fds[0] = namespaces_bind_inside(launch->network, call->request->address,
                                                  (uint16_t)call->request->port, launch->listeners++, err);
    call->answer->fd_count = call->answer->fds[0] >= 0;
    return call->answer->fds[0] < 0 ? -1 : 0;
}

static int add_layers(struct call *call, struct error *err)
{
    enum launch_runtime runtime = call->state->settings.runtime;
    const struct launch_request *request = call->request;
    struct launch *launch = call->launch;
    unsigned count = (unsigned)__builtin_popcount(request->layers);

    if (runtime != RUNTIME_CRUN && runtime != RUNTIME_RUNC)
        return error_set(err, "only crun's and runc's containers can be given layers while they run");
    if (launch->purpose != FOR_PROGRAM || launch->spawner)
        return error_set(err, "only a program's own container can be given layers");
    if (!is_within(request->layers, ALL_LAYERS))
        return error_set(err, "no layer may be mounted there");
    if (launch->added_layers + count > LAUNCH_MOST_ADDED_LAYERS)
        return error_set(err, "a container can be given no more than %d layers", LAUNCH_MOST_ADDED_LAYERS);
    launch->added_layers += count;
    return runtime_add_layers(call->state, launch, request, err);
}

static int set_deadline(struct call *call, struct error *err)
{
    if (!is_within(call->request->timeout_ms, call->state->settings.longest_ms))
        return error_set(err, "its deadline is not within the ceiling");
    launches_set_deadline(call->state, call->launch, call->request->timeout_ms, call->request->run_id);
    return 0;
}

static int set_weight(struct call *call, struct error *err)
{
    if (!is_within(call->request->weight, LAUNCH_FULL_WEIGHT))
        return error_set(err, "its weight is not within the ceiling");
    return cgroup_set_weight(&call->launch->cgroup, call->request->weight, err);
}

/* Never to 0 or below, so that the host's own processes are always chosen after a sandbox's. */
static int lower_oom_score(struct call *call, struct error *err)
{
    if (!is_within(call->request->oom_score, LAUNCH_TOP_OOM_SCORE))
        return error_set(err, "no sandbox may have that score");
    cgroup_lower_oom_score(&call->launch->cgroup, call->request->oom_score);
    return 0;
}

static int remove_launch(struct call *call, struct error *err)
{
    launches_end(call->launch);
    return 0;
}

static const struct {
    int (*handle)(struct call *call, struct error *err);
    bool names_launch;
} kinds[LAUNCH_KINDS] = {
    [LAUNCH_OPEN_IMAGE] = {open_image, false},
    [LAUNCH_START_CONTAINER] = {start_container, false},
    [LAUNCH_START_SANDBOX] = {start_sandbox, false},
    [LAUNCH_ADOPT] = {adopt, true},
    [LAUNCH_LIMIT] = {limit, true},
    [LAUNCH_LISTEN] = {listen_inside, true},
    [LAUNCH_ADD_LAYERS] = {add_layers, true},
    [LAUNCH_SET_DEADLINE] = {set_deadline, true},
    [LAUNCH_SET_WEIGHT] = {set_weight, true},
    [LAUNCH_LOWER_OOM_SCORE] = {lower_oom_score, true},
    [LAUNCH_REMOVE] = {remove_launch, true},
    [LAUNCH_CLOSE_IMAGE] = {close_image, false},
};

void requests_describe(const struct error *err, struct launch_reply *reply)
{
    if (!err)
        return;
    reply->number = err->number;
    snprintf(reply->message, sizeof reply->message, "%.*s", (int)sizeof reply->message - 1, err->message);
    snprintf(reply->hint, sizeof reply->hint, "%.*s", (int)sizeof reply->hint - 1, err->hint);
}

bool requests_answer(struct state *state, const struct launch_request *request, struct answer *answer)
{
    struct call call = {state, request, launches_find(state, request->id), answer};
    struct error err;
    int result;

    *answer = (struct answer){0};
    if (request->kind >= LAUNCH_KINDS)
        result = error_set(&err, "there is no such request");
    else if (kinds[request->kind].names_launch && !call.launch)
        result = error_set(&err, "it is gone");
    else
        result = kinds[request->kind].handle(&call, &err);
    requests_describe(result < 0 ? &err : NULL, &answer->reply);
    return request->kind < LAUNCH_SET_DEADLINE || request->kind >= LAUNCH_KINDS;
}
