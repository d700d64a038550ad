#include "launcher/launches.h"

#include "common/clock.h"
#include "common/message.h"
#include "launcher/cgroups.h"
#include "launcher/mounts.h"
#include "launcher/namespaces.h"
#include "launcher/runtime.h"
#include "runner/layout.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

/* A runner that is hung up on exits by itself, which takes every other process with it, so the kill waits this long. */
#define REMOVE_AFTER_MS 10
#define REMOVE_RETRY_MS 20
#define REMOVE_ALL_MS 20000
#define PAIRS_OF_A_HALF (HOST_IDS / 4)

struct launch *launches_find(const struct state *state, uint64_t id)
{
    struct launch *launch;

    LIST_FOREACH(launch, &state->launches, link)
    if (launch->id == id && !launch->is_ending)
        break;
    return launch;
}

/* The first of two ids that nothing has, or 0. They go in rotation, so that an id is reused as late as can be. */
static uid_t take_ids(struct state *state, bool nested)
{
    for (int tried = 0; tried < PAIRS_OF_A_HALF; tried++) {
        uid_t id = state->first_id + 2 * (nested * PAIRS_OF_A_HALF + state->next_pair[nested]++ % PAIRS_OF_A_HALF);
        const struct launch *other;

        LIST_FOREACH(other, &state->launches, link)
        if (other->host_id == id)
            break;
        if (!other)
            return id;
    }
    return 0;
}

static void move_deadline(struct launch *launch, int64_t deadline_ms)
{
    launch->deadline_ms = deadline_ms;
    cgroup_set_deadline(&launch->cgroup, deadline_ms);
}

/* Nothing is ever started but in a cgroup that has its limits and a deadline. */
static struct launch *begin(struct state *state, const struct launch_request *request, const struct launch *spawner,
                            struct error *err)
{
    uid_t host_id = take_ids(state, spawner != NULL);
    struct launch *launch;

    if (!host_id) {
        error_set(err, "every host user id is in use");
        return NULL;
    }
    launch = mem_zeroed(sizeof *launch);
    *launch = (struct launch){.id = request->id, .host_id = host_id, .user_namespace = -1, .network = -1, .orders = -1};
    launch->spawner = spawner ? spawner->id : 0;
    launch->purpose = spawner && request->purpose != FOR_TEMPLATE ? FOR_PROGRAM : request->purpose;
    snprintf(launch->name, sizeof launch->name, LAUNCH_NAME_FORMAT, launch_prefix(spawner, launch->purpose),
             state->settings.worker_id, launch->id);
    cgroup_name(&launch->cgroup, &state->own, launch->name);
    LIST_INSERT_HEAD(&state->launches, launch, link);
    if (cgroup_make(&launch->cgroup, err) < 0 ||
        cgroup_limit(&launch->cgroup, &launch->applied, state->settings.start_limits, err) < 0) {
        launches_end(launch);
        return NULL;
    }
    launches_set_deadline(state, launch, LAUNCH_START_MS, NULL);
    return launch;
}

int launches_start_container(struct state *state, const struct launch_request *request, int ends[3], struct error *err)
{
    struct launch *launch = begin(state, request, NULL, err);

    if (!launch)
        return -1;
    if (state->settings.runtime == RUNTIME_DOCKER || runtime_start(state, launch, request, ends, err) == 0)
        return 0;
    launches_end(launch);
    return -1;
}

/* Returns the socket that the order is to carry, or -1. The launcher keeps a new template's other end. */
static int open_template_socket(struct launch *launch, const struct launch *template)
{
    int pair[2] = {-1, -1};

    if (launch->purpose != FOR_TEMPLATE)
        return fcntl(template->orders, F_DUPFD_CLOEXEC, 0);
    socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair);
    launch->orders = pair[0];
    return pair[1];
}

/* Returns a socket on which the mounts of the request's layers wait, or -1. */
static int open_layer_socket(const struct state *state, const struct launch_request *request, struct error *err)
{
    int mounts[LAYER_MOUNTS], pair[2] = {-1, -1}, result = 0;
    size_t count = 0;

    for (uint32_t place = 0; result == 0 && place < LAYER_MOUNTS; place++)
        if (layout_has_layer(request->layers, place) &&
            (mounts[count++] = mounts_clone_layer(state, request->layer_keys[place], err)) < 0)
            result = -1;
    if (result == 0 && (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0 ||
                        message_send(pair[0], "", 1, mounts, count) < 0)) {
        error_errno(err, "could not pass on its layers");
        mem_close(&pair[1]);
    }
    while (count > 0)
        mem_close(&mounts[--count]);
    mem_close(&pair[0]);
    return pair[1];
}

/* Fills fds as struct spawn_order describes, from place 2 on. Returns how many there then are, or -1. */
static int open_for_order(const struct state *state, struct launch *launch, const struct launch_request *request,
                          const struct launch *template, int *fds, struct error *err)
{
    int count = 2;

    for (int i = 0; i < cgroup_folder_count(&launch->cgroup); i++)
        if ((fds[count++] = cgroup_open_entrance(&launch->cgroup, i)) < 0)
            return error_errno(err, "could not open its cgroup");
    if ((template || launch->purpose == FOR_TEMPLATE) && (fds[count++] = open_template_socket(launch, template)) < 0)
        return error_errno(err, "could not open a template's socket");
    if (request->layers != 0 && (fds[count++] = open_layer_socket(state, request, err)) < 0)
        return -1;
    return count;
}

int launches_start_sandbox(struct state *state, const struct launch_request *request, const struct launch *spawner,
                           const struct launch *template, int ends[2], struct error *err)
{
    struct launch *launch = begin(state, request, spawner, err);
    int in[2] = {-1, -1}, out[2] = {-1, -1}, fds[SPAWN_MOST_FDS], count;
    struct spawn_order order;

    if (!launch)
        return -1;
    order = (struct spawn_order){.first_id = launch->host_id,
                                 .cgroup_count = (uint32_t)cgroup_folder_count(&launch->cgroup),
                                 .template_role = launch->purpose == FOR_TEMPLATE ? BE_TEMPLATE
                                                  : template                      ? ASK_TEMPLATE
                                                                                  : NO_TEMPLATE,
                                 .layers = request->layers,
                                 .most_workspace_mb = (uint32_t)state->settings.program.workspace_mb,
                                 .most_tmp_mb = (uint32_t)state->settings.program.tmp_mb};
    memset(fds, -1, sizeof fds);
    count = pipe2(in, O_CLOEXEC) < 0 || pipe2(out, O_CLOEXEC) < 0
                ? error_errno(err, "could not make its pipes")
                : open_for_order(state, launch, request, template, fds, err);
    fds[0] = in[0];
    fds[1] = out[1];
    if (count > 0 && message_send(spawner->orders, &order, sizeof order, fds, (size_t)count) < 0)
        count = error_errno(err, "could not reach its spawner");
    for (size_t i = 0; i < COUNT(fds); i++)
        mem_close(&fds[i]);
    if (count < 0) {
        mem_close(&in[1]);
        mem_close(&out[0]);
        launches_end(launch);
        return -1;
    }
    ends[0] = in[1];
    ends[1] = out[0];
    return 0;
}

int launches_adopt(struct launch *launch, pid_t pid, struct error *err)
{
    struct cgroup theirs = {0};
    int result = cgroup_locate(pid, &theirs, err) < 0 ? -1 : cgroup_adopt(&launch->cgroup, &theirs, err);

    cgroup_free(&theirs);
    return result < 0 ? -1 : namespaces_adopt(launch, pid, err);
}

int launches_limit(struct launch *launch, struct cgroup_limits limits, struct error *err)
{
    if (cgroup_limit(&launch->cgroup, &launch->applied, limits, err) < 0)
        return -1;
    cgroup_reset_peak(&launch->cgroup);
    return 0;
}

static void label(const struct launch *launch, const unsigned char run_id[16])
{
    char text[40], *end = text;

    for (int i = 0; i < 16; i++)
        end += sprintf(end, i == 4 || i == 6 || i == 8 || i == 10 ? "-%02x" : "%02x", run_id[i]);
    cgroup_label(&launch->cgroup, text);
}

void launches_set_deadline(struct state *state, struct launch *launch, int64_t timeout_ms,
                           const unsigned char run_id[16])
{
    static const unsigned char no_run[16];
    struct launch *spawner = launches_find(state, launch->spawner);

    move_deadline(launch, clock_ms() + timeout_ms);
    /* A spawner outlasts its sandboxes, for long enough that the worker may give it another. */
    if (spawner && spawner->deadline_ms < launch->deadline_ms + LAUNCH_START_MS)
        move_deadline(spawner, launch->deadline_ms + LAUNCH_START_MS);
    if (run_id && memcmp(run_id, no_run, sizeof no_run) != 0)
        label(launch, run_id);
}

void launches_end(struct launch *launch)
{
    mem_close(&launch->orders);
    launch->is_ending = true;
    launch->deadline_ms = clock_ms() + REMOVE_AFTER_MS;
}

static void try_removing(const struct state *state, struct launch *launch)
{
    launch->is_ending = true;
    if (!cgroup_remove(&launch->cgroup)) {
        cgroup_kill(&launch->cgroup);
        launch->deadline_ms = clock_ms() + REMOVE_RETRY_MS;
        return;
    }
    if (!launch->spawner)
        runtime_clean_up(state, launch);
    mem_close(&launch->orders);
    mem_close(&launch->user_namespace);
    mem_close(&launch->network);
    cgroup_free(&launch->cgroup);
    LIST_REMOVE(launch, link);
    free(launch);
}

int64_t launches_keep_deadlines(struct state *state)
{
    int64_t now_ms = clock_ms(), next_ms = INT64_MAX;

    for (struct launch *launch = LIST_FIRST(&state->launches), *next; launch; launch = next) {
        next = LIST_NEXT(launch, link);
        next_ms = MIN(next_ms, launch->deadline_ms > now_ms ? launch->deadline_ms : now_ms + REMOVE_RETRY_MS);
        if (launch->deadline_ms <= now_ms)
            try_removing(state, launch);
    }
    return next_ms;
}

void launches_remove_all(struct state *state)
{
    int64_t give_up_ms = clock_ms() + REMOVE_ALL_MS;
    struct launch *launch;

    LIST_FOREACH(launch, &state->launches, link)
    launches_end(launch);
    for (; !LIST_EMPTY(&state->launches) && clock_ms() < give_up_ms; clock_sleep_ms(2))
        launches_keep_deadlines(state);
}
