#include "engine/container.h"

#include "base/process.h"
#include "base/text.h"
#include "engine/oci.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define START_TIMEOUT_MS 30000
#define REMOVE_AFTER_MS 10
#define REMOVE_RETRY_MS 20

struct container {
    struct host *host;
    char name[64];
    uid_t host_id;
    struct cgroup cgroup;
    struct cgroup_limits applied;
    uv_pipe_t to_runner, from_runner;
    uv_timer_t timer;
    int complaints; /* the runtime's stderr, until the runner is ready */
    struct buf unparsed;
    const struct container_events *events;
    void *owner;
    bool ready;
    int open_handles;
};

struct sending {
    uv_write_t request;
    struct buf frames;
};

static void on_closed(uv_handle_t *handle)
{
    struct container *container = handle->data;

    if (--container->open_handles > 0)
        return;
    container->host->containers_alive--;
    cgroup_free(&container->cgroup);
    buf_free(&container->unparsed);
    free(container);
}

static void close_handle(void *handle)
{
    if (!uv_is_closing(handle))
        uv_close(handle, on_closed);
}

static void end(struct container *container, struct error *why)
{
    const struct container_events *events = container->events;
    char text[512];
    ssize_t got = container->complaints < 0 ? 0 : read(container->complaints, text, sizeof text - 1);

    if (got > 0)
        error_set(why, "%.*s", (int)got - (text[got - 1] == '\n'), text);
    if (!container->ready)
        error_wrap(why, "could not start a container with %s", container->host->runtime);
    container->events = NULL;
    close_handle(&container->from_runner);
    if (events)
        events->ended(container->owner, why);
}

static int greet(struct container *container, struct frame frame, struct error *err)
{
    uint32_t number;

    if (!frame_head(&frame, &number, sizeof number))
        return error_set(err, "the runner sent a malformed frame");
    if (frame.type == FRAME_FAULT)
        return error_set(err, "the runner could not %.*s: %s", (int)frame.payload.length, frame.payload.data,
                         strerror((int)number));
    if (frame.type != FRAME_READY || number != PROTOCOL_VERSION)
        return error_set(err, "the image's runner does not speak protocol %d", PROTOCOL_VERSION);
    container->ready = true;
    uv_timer_stop(&container->timer);
    mem_close(&container->complaints);
    if (container->events->ready)
        container->events->ready(container->owner);
    return 0;
}

static int dispatch(struct container *container, struct error *err)
{
    struct span rest = buf_span(&container->unparsed);
    struct frame frame;
    int taken = 0;

    while (container->events && (taken = frame_take(&rest, &frame)) > 0) {
        if (!container->ready) {
            if (greet(container, frame, err) < 0)
                return -1;
        } else if (container->events->frame) {
            container->events->frame(container->owner, frame);
        }
    }
    if (rest.length == 0)
        buf_free(&container->unparsed);
    else
        buf_drop_front(&container->unparsed, container->unparsed.length - rest.length);
    return taken < 0 ? error_set(err, "the runner sent a frame that is too long") : 0;
}

static void lend_block(uv_handle_t *handle, size_t suggested, uv_buf_t *out)
{
    static char block[2 * FRAME_MAX_BYTES];

    *out = uv_buf_init(block, sizeof block);
}

static void on_read(uv_stream_t *stream, ssize_t length, const uv_buf_t *block)
{
    struct container *container = stream->data;
    struct error why;

    if (length < 0) {
        error_set(&why, "the runner exited");
        end(container, &why);
        return;
    }
    buf_append(&container->unparsed, block->base, (size_t)length);
    if (dispatch(container, &why) < 0)
        end(container, &why);
}

static void on_start_timeout(uv_timer_t *timer)
{
    struct error why;

    error_set(&why, "it was not ready within %d s", START_TIMEOUT_MS / 1000);
    end(timer->data, &why);
}

/* The runtime starts inside the cgroup, so nothing of the container is ever outside it. */
static _Noreturn void become_runtime(const struct container *container, const int streams[3])
{
    struct error err;

    for (int fd = 0; fd < 3; fd++)
        if (dup2(streams[fd], fd) < 0)
            _exit(127);
    process_clean_slate(3);
    setsid();
    if (cgroup_join(&container->cgroup, &err) == 0) {
        oci_exec(container->host, container->name);
        error_errno(&err, "could not execute it");
    }
    dprintf(2, "%s", err.message);
    _exit(127);
}

static int spawn(struct container *container, struct error *err)
{
    int in[2] = {-1, -1}, out[2] = {-1, -1}, complaints[2] = {-1, -1};
    pid_t pid = -1;

    if (pipe2(in, O_CLOEXEC) == 0 && pipe2(out, O_CLOEXEC) == 0 && pipe2(complaints, O_CLOEXEC | O_NONBLOCK) == 0)
        pid = fork();
    if (pid == 0)
        become_runtime(container, (int[]){in[0], out[1], complaints[1]});
    mem_close(&in[0]);
    mem_close(&out[1]);
    mem_close(&complaints[1]);
    container->complaints = complaints[0];
    if (pid < 0) {
        mem_close(&in[1]);
        mem_close(&out[0]);
        return error_errno(err, "could not start a process");
    }
    uv_pipe_open(&container->to_runner, in[1]);
    uv_pipe_open(&container->from_runner, out[0]);
    return 0;
}

static struct container *allocate(struct host *host, uid_t host_id)
{
    struct container *container = mem_zeroed(sizeof *container);

    *container = (struct container){.host = host, .host_id = host_id, .complaints = -1, .open_handles = 3};
    snprintf(container->name, sizeof container->name, CGROUP_CONTAINER_PREFIX "%.8s-%" PRIu64, host->worker_id,
             ++host->containers_made);
    uv_pipe_init(host->loop, &container->to_runner, 0);
    uv_pipe_init(host->loop, &container->from_runner, 0);
    uv_timer_init(host->loop, &container->timer);
    container->to_runner.data = container->from_runner.data = container->timer.data = container;
    host->containers_alive++;
    return container;
}

struct container *container_start(struct host *host, const struct container_spec *spec, struct error *err)
{
    /* Until it is given a job it has the default limits: a job's own may be too tight to start in. */
    struct limits standard = limits_standard();
    uid_t host_id = host_ids_take(&host->ids);
    struct container *container;
    AUTO_BUF opening = {0};

    if (!host_id) {
        error_set(err, "could not start a container: every host user id is in use");
        return NULL;
    }
    container = allocate(host, host_id);
    if (cgroup_make(&container->cgroup, &host->cgroups.own, container->name, err) < 0 ||
        container_limit(container,
                        (struct cgroup_limits){standard.memory_mb, standard.cpu_millicores, standard.processes},
                        err) < 0 ||
        oci_write_bundle(host, container->name, host_id, spec, err) < 0 || spawn(container, err) < 0) {
        container_destroy(container);
        error_wrap(err, "could not start a container");
        return NULL;
    }
    buf_add(&opening, spec->opening);
    frame_put(&opening, FRAME_HELLO, NULL, 0);
    container_send(container, &opening);
    container_pause(container, false);
    uv_timer_start(&container->timer, on_start_timeout, START_TIMEOUT_MS, 0);
    return container;
}

void container_listen(struct container *container, const struct container_events *events, void *owner)
{
    container->events = events;
    container->owner = owner;
}

bool container_is_ready(const struct container *container)
{
    return container->ready;
}

const struct cgroup *container_cgroup(const struct container *container)
{
    return &container->cgroup;
}

int container_limit(struct container *container, struct cgroup_limits limits, struct error *err)
{
    limits.tasks++;
    return cgroup_limit(&container->cgroup, &container->applied, limits, err);
}

/* A failed write needs no handling: the runner is gone, and reading will say so. */
static void on_sent(uv_write_t *request, int status)
{
    struct sending *sending = (struct sending *)request;

    buf_free(&sending->frames);
    free(sending);
}

void container_send(struct container *container, struct buf *frames)
{
    struct sending *sending = mem_zeroed(sizeof *sending);
    uv_buf_t bytes;

    sending->frames = buf_take(frames);
    bytes = uv_buf_init(sending->frames.data, (unsigned)sending->frames.length);
    if (uv_write(&sending->request, (uv_stream_t *)&container->to_runner, &bytes, 1, on_sent) < 0)
        on_sent(&sending->request, 0);
}

void container_pause(struct container *container, bool paused)
{
    if (paused)
        uv_read_stop((uv_stream_t *)&container->from_runner);
    else
        uv_read_start((uv_stream_t *)&container->from_runner, lend_block, on_read);
}

void container_hang_up(struct container *container)
{
    close_handle(&container->to_runner);
}

static void try_removing(uv_timer_t *timer)
{
    struct container *container = timer->data;

    if (!cgroup_remove(&container->cgroup)) {
        cgroup_kill(&container->cgroup);
        return;
    }
    oci_remove(container->host, container->name);
    host_ids_return(&container->host->ids, container->host_id);
    close_handle(timer);
}

void container_destroy(struct container *container)
{
    container->events = NULL;
    mem_close(&container->complaints);
    close_handle(&container->to_runner);
    close_handle(&container->from_runner);
    /* A runner that is hung up on exits by itself, which takes every other process with it. */
    uv_timer_start(&container->timer, try_removing, REMOVE_AFTER_MS, REMOVE_RETRY_MS);
}
