#include "executor/engine/sandbox.h"

#include "executor/engine/docker.h"
#include "executor/engine/docker_spec.h"
#include "executor/engine/docker_stream.h"

#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#define START_TIMEOUT_MS 60000
/* The launcher's deadline is this much later than the worker's own, so it acts only if the worker is frozen. */
#define LAUNCHER_GRACE_MS 2000

struct sandbox {
    struct host *host;
    uint64_t id;
    char name[64];
    enum launch_purpose purpose;
    struct image *image;
    struct sandbox *spawner, *template;
    int nested_count, template_count; /* of a spawner */
    int fork_count;                   /* of a template */
    struct cgroup cgroup;
    struct cgroup_limits applied;
    uint32_t weight;
    uv_pipe_t to_runner, from_runner;
    int runtime_stderr; /* until it is ready */
    uv_timer_t timer;
    struct buf unsent, unparsed;
    const struct sandbox_events *events;
    void *owner;
    bool ready, destroyed, ended;
    bool awaits_limits;      /* nothing is sent until the launcher has applied them */
    struct error *why_ended; /* of a spawner, for its sandboxes to give */
    int users;               /* its handles, the sandboxes nested in it, and calls that have yet to be answered */

    /* Under Docker */
    cJSON *docker_body;
    int docker_stream;
    bool docker_is_starting;
    struct docker_stream framing;
};

struct sending {
    uv_write_t request;
    struct buf frames;
};

struct adding {
    struct sandbox *sandbox;
    sandbox_layers_added *done;
    void *owner;
};

static bool is_dockers(const struct sandbox *sandbox)
{
    return sandbox->host->kind == RUNTIME_DOCKER;
}

static struct sandbox *hold(struct sandbox *sandbox)
{
    sandbox->users++;
    return sandbox;
}

static void release(struct sandbox *sandbox)
{
    for (struct sandbox *spawner; sandbox && --sandbox->users == 0; sandbox = spawner) {
        spawner = sandbox->spawner;
        release(sandbox->template);
        sandbox->host->sandboxes_alive--;
        mem_close(&sandbox->runtime_stderr);
        mem_close(&sandbox->docker_stream);
        cgroup_free(&sandbox->cgroup);
        image_release(&sandbox->image);
        buf_free(&sandbox->unsent);
        buf_free(&sandbox->unparsed);
        json_release(&sandbox->docker_body);
        free(sandbox->why_ended);
        free(sandbox);
    }
}

static void on_closed(uv_handle_t *handle)
{
    release(handle->data);
}

static void close_handle(void *handle)
{
    if (!uv_is_closing(handle))
        uv_close(handle, on_closed);
}

static void on_read(uv_stream_t *stream, ssize_t length, const uv_buf_t *block);
static void on_alloc(uv_handle_t *handle, size_t suggested, uv_buf_t *out);

/* A spawner's pipe closes before the kernel kills its sandboxes, though the loop may hear of those first. */
static void catch_up_with(struct sandbox *spawner)
{
    struct pollfd pipe = {.events = POLLIN};
    uv_buf_t block;

    on_alloc(NULL, 0, &block);
    while (!spawner->ended && uv_fileno((uv_handle_t *)&spawner->from_runner, &pipe.fd) == 0 &&
           poll(&pipe, 1, 0) == 1) {
        ssize_t got = read(pipe.fd, block.base, block.len);

        on_read((uv_stream_t *)&spawner->from_runner, got > 0 ? got : UV_EOF, &block);
    }
}

static void end(struct sandbox *sandbox, struct error why, bool is_ours)
{
    const struct sandbox_events *events = sandbox->events;
    struct sandbox *spawner = sandbox->spawner;
    char text[512];
    ssize_t got = sandbox->runtime_stderr < 0 ? 0 : read(sandbox->runtime_stderr, text, sizeof text - 1);

    if (sandbox->ended || sandbox->destroyed)
        return;
    sandbox->ended = true;
    if (got > 0)
        error_set(&why, "%.*s", (int)got - (text[got - 1] == '\n'), text);
    if (spawner)
        catch_up_with(spawner);
    if (launcher_has_gone(sandbox->host->launcher)) {
        error_set(&why, "the launcher has exited");
        is_ours = true;
    } else if (spawner && spawner->why_ended) {
        why = *spawner->why_ended;
        error_wrap(&why, "its container ended");
        is_ours = true;
    } else if (!sandbox->ready) {
        error_wrap(&why, "could not start a %s with %s",
                   !spawner                           ? "container"
                   : sandbox->purpose == FOR_TEMPLATE ? "template"
                                                      : "sandbox",
                   sandbox->host->runtime);
    }
    if (sandbox->purpose == FOR_SPAWNER)
        sandbox->why_ended = memcpy(mem_zeroed(sizeof why), &why, sizeof why);
    sandbox->events = NULL;
    uv_timer_stop(&sandbox->timer);
    close_handle(&sandbox->from_runner);
    if (events && events->ended)
        events->ended(sandbox->owner, &why, is_ours || !sandbox->ready);
}

static void end_with(struct sandbox *sandbox, const char *message)
{
    struct error why;

    error_set(&why, "%s", message);
    end(sandbox, why, false);
}

/* A runtime's name proves nothing: what is called runsc must give a kernel other than the host's. */
static bool has_own_kernel(struct span kernel)
{
    struct utsname host = {0};
    AUTO_FREE char *ours = (uname(&host), mem_printf("%s %s", host.release, host.version));

    return !span_is(kernel, ours);
}

static int handle_first_frame(struct sandbox *sandbox, struct frame frame, struct error *err)
{
    uint32_t number;

    if (!frame_head(&frame, &number, sizeof number))
        return error_set(err, "the runner sent a malformed frame");
    if (frame.type == FRAME_FAULT)
        return error_set(err, "the runner could not %.*s: %s", (int)frame.payload.length, frame.payload.data,
                         strerror((int)number));
    if (frame.type != FRAME_READY || number != PROTOCOL_VERSION)
        return error_set(err, "the image's runner does not speak protocol %d", PROTOCOL_VERSION);
    if (sandbox->host->gvisor && !has_own_kernel(frame.payload))
        return error_set(err, "it runs on the host's kernel, not on gVisor's");
    sandbox->ready = true;
    uv_timer_stop(&sandbox->timer);
    mem_close(&sandbox->runtime_stderr);
    if (sandbox->events->ready)
        sandbox->events->ready(sandbox->owner);
    return 0;
}

static int deliver_frames(struct sandbox *sandbox, struct error *err)
{
    struct span rest = buf_span(&sandbox->unparsed);
    struct frame frame;
    int taken = 0;

    while (sandbox->events && (taken = frame_take(&rest, &frame)) > 0) {
        if (!sandbox->ready) {
            if (handle_first_frame(sandbox, frame, err) < 0)
                return -1;
        } else if (sandbox->events->frame) {
            sandbox->events->frame(sandbox->owner, frame);
        }
    }
    if (rest.length == 0)
        buf_free(&sandbox->unparsed);
    else
        buf_drop_front(&sandbox->unparsed, sandbox->unparsed.length - rest.length);
    return taken < 0 ? error_set(err, "the runner sent a frame that is too long") : 0;
}

static void on_alloc(uv_handle_t *handle, size_t suggested, uv_buf_t *out)
{
    static char block[2 * FRAME_MAX_BYTES];

    *out = uv_buf_init(block, sizeof block);
}

static void on_read(uv_stream_t *stream, ssize_t length, const uv_buf_t *block)
{
    struct sandbox *sandbox = stream->data;
    struct span bytes = {block->base, (size_t)length};
    struct error why;

    if (length < 0) {
        end_with(sandbox, sandbox->purpose == FOR_SPAWNER ? "the spawner exited" : "the runner exited");
        return;
    }
    if (!is_dockers(sandbox)) {
        buf_add(&sandbox->unparsed, bytes);
    } else if (!docker_stream_read(&sandbox->framing, bytes, &sandbox->unparsed)) {
        end_with(sandbox, "Docker's stream is malformed");
        return;
    }
    if (deliver_frames(sandbox, &why) < 0)
        end(sandbox, why, false);
}

/* A spawner that has not made a sandbox in all this time will make no other, unless a template was to blame. */
static void on_start_timeout(uv_timer_t *timer)
{
    struct sandbox *sandbox = timer->data;
    struct error why;

    error_set(&why, "it was not ready within %d s", START_TIMEOUT_MS / 1000);
    if (sandbox->spawner && !sandbox->template && sandbox->purpose != FOR_TEMPLATE)
        end(sandbox->spawner, why, true);
    end(sandbox, why, true);
}

/* A failed write needs no handling: the runner is gone, and reading will say so. */
static void on_sent(uv_write_t *request, int status)
{
    struct sending *sending = (struct sending *)request;

    buf_free(&sending->frames);
    free(sending);
}

static void send_unsent(struct sandbox *sandbox)
{
    struct sending *sending = mem_zeroed(sizeof *sending);
    uv_buf_t bytes;

    sending->frames = buf_take(&sandbox->unsent);
    bytes = uv_buf_init(sending->frames.data, (unsigned)sending->frames.length);
    if (bytes.len == 0 || uv_write(&sending->request, (uv_stream_t *)&sandbox->to_runner, &bytes, 1, on_sent) < 0)
        on_sent(&sending->request, 0);
}

/* Takes the descriptors. Every process is in the cgroup by now, and no user's code has run. */
static void connect_runner(struct sandbox *sandbox, int to_runner, int from_runner)
{
    if (sandbox->destroyed || sandbox->ended) {
        close(to_runner);
        close(from_runner);
        return;
    }
    uv_pipe_open(&sandbox->to_runner, to_runner);
    uv_pipe_open(&sandbox->from_runner, from_runner);
    send_unsent(sandbox);
    sandbox_pause(sandbox, false);
}

static void ask(struct sandbox *sandbox, struct launch_request request, launcher_reply *reply)
{
    request.id = sandbox->id;
    launcher_send(sandbox->host->launcher, &request, reply, reply ? hold(sandbox) : NULL);
}

static void on_adopted(void *owner, const struct launch_reply *reply, const int *fds, const struct error *err)
{
    struct sandbox *sandbox = owner;

    if (err)
        end(sandbox, *err, true);
    else
        connect_runner(sandbox, fcntl(sandbox->docker_stream, F_DUPFD_CLOEXEC, 3),
                       fcntl(sandbox->docker_stream, F_DUPFD_CLOEXEC, 3));
    mem_close(&sandbox->docker_stream);
    release(sandbox);
}

static void on_discarded(void *owner, int stream, pid_t pid, const struct error *err)
{
    ask(owner, (struct launch_request){.kind = LAUNCH_REMOVE}, NULL);
    release(owner);
}

static void on_docker_started(void *owner, int stream, pid_t pid, const struct error *err)
{
    struct sandbox *sandbox = owner;

    sandbox->docker_is_starting = false;
    sandbox->docker_stream = stream;
    if (sandbox->destroyed)
        docker_discard(sandbox->host, sandbox->name, on_discarded, hold(sandbox));
    else if (err)
        end(sandbox, *err, true);
    else
        ask(sandbox, (struct launch_request){.kind = LAUNCH_ADOPT, .pid = pid}, on_adopted);
    release(sandbox);
}

static void on_launched(void *owner, const struct launch_reply *reply, const int *fds, const struct error *err)
{
    struct sandbox *sandbox = owner;

    if (err) {
        end(sandbox, *err, true);
    } else if (!is_dockers(sandbox)) {
        sandbox->runtime_stderr = fds[2];
        connect_runner(sandbox, fds[0], fds[1]);
    } else if (!sandbox->destroyed) {
        sandbox->docker_is_starting = true;
        docker_start(sandbox->host, sandbox->name, sandbox->docker_body, on_docker_started, hold(sandbox));
        sandbox->docker_body = NULL;
    }
    release(sandbox);
}

static void put_greeting(struct sandbox *sandbox, const struct sandbox_spec *spec)
{
    const struct host *host = sandbox->host;

    if (host->gvisor || is_dockers(sandbox))
        frame_put(&sandbox->unsent, FRAME_FILTER, (struct span[]){buf_span(&host->filter)}, 1);
    buf_add(&sandbox->unsent, spec->first_frames);
    if (spec->purpose != FOR_TEMPLATE)
        frame_put(&sandbox->unsent, FRAME_HELLO, NULL, 0);
}

static void count_in(const struct sandbox *sandbox, int change)
{
    if (!sandbox->spawner)
        return;
    if (sandbox->purpose == FOR_TEMPLATE)
        sandbox->spawner->template_count += change;
    else
        sandbox->spawner->nested_count += change;
    if (sandbox->template)
        sandbox->template->fork_count += change;
}

static void name_layers(struct launch_request *request, const struct layer_ids *layers)
{
    for (uint32_t place = 0; place < LAYER_MOUNTS; place++) {
        if (!layers->at[place])
            continue;
        request->layers |= 1U << place;
        crypto_unhex(layers->at[place], request->layer_keys[place], LAUNCH_KEY_BYTES);
    }
}

struct sandbox *sandbox_start(struct host *host, const struct sandbox_spec *spec)
{
    struct sandbox *sandbox = mem_zeroed(sizeof *sandbox);
    struct launch_request request = {.kind = spec->spawner ? LAUNCH_START_SANDBOX : LAUNCH_START_CONTAINER,
                                     .purpose = spec->purpose,
                                     .image = spec->image->number,
                                     .spawner = spec->spawner ? spec->spawner->id : 0,
                                     .template = spec->template ? spec->template->id : 0,
                                     .workspace_mb = spec->workspace_mb,
                                     .tmp_mb = spec->tmp_mb};

    *sandbox = (struct sandbox){.host = host,
                                .id = ++host->sandboxes_made,
                                .purpose = spec->purpose,
                                .image = image_hold(spec->image),
                                .spawner = spec->spawner ? hold(spec->spawner) : NULL,
                                .template = spec->template ? hold(spec->template) : NULL,
                                .applied = host_with_room(host, host_start_limits(host)),
                                .weight = LAUNCH_FULL_WEIGHT,
                                .runtime_stderr = -1,
                                .docker_stream = -1,
                                .users = 3};
    host->sandboxes_alive++;
    count_in(sandbox, 1);
    snprintf(sandbox->name, sizeof sandbox->name, LAUNCH_NAME_FORMAT, launch_prefix(spec->spawner, spec->purpose),
             host->worker_id, sandbox->id);
    cgroup_name(&sandbox->cgroup, &host->cgroup, sandbox->name);
    uv_pipe_init(host->loop, &sandbox->to_runner, 0);
    uv_pipe_init(host->loop, &sandbox->from_runner, 0);
    uv_timer_init(host->loop, &sandbox->timer);
    sandbox->to_runner.data = sandbox->from_runner.data = sandbox->timer.data = sandbox;
    uv_timer_start(&sandbox->timer, on_start_timeout, START_TIMEOUT_MS, 0);
    if (spec->purpose != FOR_SPAWNER)
        put_greeting(sandbox, spec);
    if (is_dockers(sandbox))
        sandbox->docker_body = docker_spec(host, &sandbox->cgroup, spec);
    name_layers(&request, &spec->layers);
    ask(sandbox, request, on_launched);
    return sandbox;
}

void sandbox_listen(struct sandbox *sandbox, const struct sandbox_events *events, void *owner)
{
    sandbox->events = events;
    sandbox->owner = owner;
    if (sandbox->ready)
        sandbox_pause(sandbox, !events);
}

bool sandbox_is_ready(const struct sandbox *sandbox)
{
    return sandbox->ready;
}

const struct cgroup *sandbox_cgroup(const struct sandbox *sandbox)
{
    return &sandbox->cgroup;
}

uv_loop_t *sandbox_loop(const struct sandbox *sandbox)
{
    return sandbox->host->loop;
}

uint64_t sandbox_id(const struct sandbox *sandbox)
{
    return sandbox->id;
}

struct sandbox *sandbox_spawner(const struct sandbox *sandbox)
{
    return sandbox->spawner;
}

int sandbox_nested_count(const struct sandbox *spawner)
{
    return spawner->nested_count;
}

bool sandbox_is_empty(const struct sandbox *spawner)
{
    return spawner->nested_count + spawner->template_count == 0;
}

const struct sandbox *sandbox_template(const struct sandbox *sandbox)
{
    return sandbox->template;
}

int sandbox_fork_count(const struct sandbox *template)
{
    return template->fork_count;
}

void sandbox_expire_in(struct sandbox *sandbox, int64_t timeout_ms, const char *run_id)
{
    struct launch_request request = {.kind = LAUNCH_SET_DEADLINE, .timeout_ms = timeout_ms + LAUNCHER_GRACE_MS};

    if (run_id)
        crypto_parse_uuid(run_id, request.run_id);
    ask(sandbox, request, NULL);
}

/* The weight is a power of two, so that it seldom changes. */
void sandbox_divide_weight(struct sandbox *sandbox, int among)
{
    uint32_t weight = LAUNCH_FULL_WEIGHT;

    while (weight > 1 && (int64_t)weight * among >= 2LL * LAUNCH_FULL_WEIGHT)
        weight /= 2;
    if (weight != sandbox->weight)
        ask(sandbox, (struct launch_request){.kind = LAUNCH_SET_WEIGHT, .weight = weight}, NULL);
    sandbox->weight = weight;
}

void sandbox_lower_oom_score(struct sandbox *sandbox, int score)
{
    ask(sandbox, (struct launch_request){.kind = LAUNCH_LOWER_OOM_SCORE, .oom_score = (uint32_t)score}, NULL);
}

static void on_limited(void *owner, const struct launch_reply *reply, const int *fds, const struct error *err)
{
    struct sandbox *sandbox = owner;

    sandbox->awaits_limits = false;
    if (err)
        end(sandbox, *err, true);
    else if (!uv_is_closing((uv_handle_t *)&sandbox->to_runner))
        send_unsent(sandbox);
    release(sandbox);
}

void sandbox_send_under(struct sandbox *sandbox, struct cgroup_limits limits, bool reset_peak, struct buf *frames)
{
    limits = host_with_room(sandbox->host, limits);
    sandbox->unsent = buf_take(frames);
    sandbox->awaits_limits = reset_peak || memcmp(&limits, &sandbox->applied, sizeof limits) != 0;
    if (sandbox->awaits_limits)
        ask(sandbox, (struct launch_request){.kind = LAUNCH_LIMIT, .limits = limits}, on_limited);
    else
        send_unsent(sandbox);
    sandbox->applied = limits;
}

static void on_layers_added(void *owner, const struct launch_reply *reply, const int *fds, const struct error *err)
{
    AUTO_FREE struct adding *adding = owner;

    if (!adding->sandbox->destroyed)
        adding->done(adding->owner, err);
    release(adding->sandbox);
}

void sandbox_add_layers(struct sandbox *sandbox, struct layer_ids layers, sandbox_layers_added *done, void *owner)
{
    struct launch_request request = {.kind = LAUNCH_ADD_LAYERS, .id = sandbox->id};
    struct adding *adding = mem_zeroed(sizeof *adding);

    *adding = (struct adding){hold(sandbox), done, owner};
    name_layers(&request, &layers);
    launcher_send(sandbox->host->launcher, &request, on_layers_added, adding);
}

void sandbox_send(struct sandbox *sandbox, struct span frames)
{
    if (frames.length == 0 || uv_is_closing((uv_handle_t *)&sandbox->to_runner))
        return;
    buf_add(&sandbox->unsent, frames);
    if (!sandbox->awaits_limits)
        send_unsent(sandbox);
}

size_t sandbox_unsent_bytes(const struct sandbox *sandbox)
{
    return sandbox->unsent.length + uv_stream_get_write_queue_size((const uv_stream_t *)&sandbox->to_runner);
}

void sandbox_pause(struct sandbox *sandbox, bool paused)
{
    if (paused)
        uv_read_stop((uv_stream_t *)&sandbox->from_runner);
    else
        uv_read_start((uv_stream_t *)&sandbox->from_runner, on_alloc, on_read);
}

void sandbox_hang_up(struct sandbox *sandbox)
{
    int fd;

    /* Docker's two streams are one socket, which stays open for reading. */
    if (is_dockers(sandbox) && uv_fileno((uv_handle_t *)&sandbox->to_runner, &fd) == 0)
        shutdown(fd, SHUT_WR);
    close_handle(&sandbox->to_runner);
}

void sandbox_destroy(struct sandbox *sandbox)
{
    sandbox->events = NULL;
    sandbox->destroyed = true;
    count_in(sandbox, -1);
    /* Docker is done with a container before its cgroup goes: gVisor hangs if it is killed while it starts. */
    if (!is_dockers(sandbox) || sandbox->docker_body)
        ask(sandbox, (struct launch_request){.kind = LAUNCH_REMOVE}, NULL);
    else if (!sandbox->docker_is_starting)
        docker_discard(sandbox->host, sandbox->name, on_discarded, hold(sandbox));
    close_handle(&sandbox->to_runner);
    close_handle(&sandbox->from_runner);
    close_handle(&sandbox->timer);
}
