#include "executor/engine/container.h"

#include "common/clock.h"
#include "executor/engine/docker_stream.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#define START_TIMEOUT_MS 60000
#define REMOVE_AFTER_MS 10
#define REMOVE_RETRY_MS 20
/* The reaper's deadline is this much later than the worker's own, so it acts only if the worker is frozen or dead. */
#define REAPER_GRACE_MS 2000

/*
 * Room for gVisor's own kernel, which is in the cgroup too. It takes several host tasks for each of the program's, and
 * crashes if it cannot have them.
 */
#define GVISOR_MEMORY_MB 32
#define GVISOR_TASKS_EACH 16
#define GVISOR_TASKS 256

struct container {
    struct launch launch;
    struct image *image;
    struct cgroup_limits applied;
    uv_pipe_t to_runner, from_runner;
    uv_timer_t timer;
    struct buf first_frames, unparsed;
    struct docker_stream framing;
    const struct container_events *events;
    void *owner;
    bool launching; /* the engine has the launch, perhaps on another thread */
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
    container->launch.host->containers_alive--;
    cgroup_free(&container->launch.cgroup);
    image_release(&container->image);
    buf_free(&container->first_frames);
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
    int runtime_stderr = container->launching ? -1 : container->launch.runtime_stderr;
    ssize_t got = runtime_stderr < 0 ? 0 : read(runtime_stderr, text, sizeof text - 1);

    if (got > 0)
        error_set(why, "%.*s", (int)got - (text[got - 1] == '\n'), text);
    if (!container->ready)
        error_wrap(why, "could not start a container with %s", container->launch.host->runtime);
    container->events = NULL;
    close_handle(&container->from_runner);
    if (events)
        events->ended(container->owner, why);
}

/* A runtime's name proves nothing: what is called runsc must give a kernel other than the host's. */
static bool has_own_kernel(struct span kernel)
{
    struct utsname host = {0};
    AUTO_FREE char *ours = (uname(&host), mem_printf("%s %s", host.release, host.version));

    return !span_is(kernel, ours);
}

static int handle_first_frame(struct container *container, struct frame frame, struct error *err)
{
    uint32_t number;

    if (!frame_head(&frame, &number, sizeof number))
        return error_set(err, "the runner sent a malformed frame");
    if (frame.type == FRAME_FAULT)
        return error_set(err, "the runner could not %.*s: %s", (int)frame.payload.length, frame.payload.data,
                         strerror((int)number));
    if (frame.type != FRAME_READY || number != PROTOCOL_VERSION)
        return error_set(err, "the image's runner does not speak protocol %d", PROTOCOL_VERSION);
    if (container->launch.host->gvisor && !has_own_kernel(frame.payload))
        return error_set(err, "it runs on the host's kernel, not on gVisor's");
    container->ready = true;
    uv_timer_stop(&container->timer);
    mem_close(&container->launch.runtime_stderr);
    if (container->events->ready)
        container->events->ready(container->owner);
    return 0;
}

static int deliver_frames(struct container *container, struct error *err)
{
    struct span rest = buf_span(&container->unparsed);
    struct frame frame;
    int taken = 0;

    while (container->events && (taken = frame_take(&rest, &frame)) > 0) {
        if (!container->ready) {
            if (handle_first_frame(container, frame, err) < 0)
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

static void on_alloc(uv_handle_t *handle, size_t suggested, uv_buf_t *out)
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
    if (!container->launch.host->engine->multiplexed) {
        buf_append(&container->unparsed, block->base, (size_t)length);
    } else if (!docker_stream_read(&container->framing, (struct span){block->base, (size_t)length},
                                   &container->unparsed)) {
        error_set(&why, "Docker's stream is malformed");
        end(container, &why);
        return;
    }
    if (deliver_frames(container, &why) < 0)
        end(container, &why);
}

static void on_start_timeout(uv_timer_t *timer)
{
    struct error why;

    error_set(&why, "it was not ready within %d s", START_TIMEOUT_MS / 1000);
    end(timer->data, &why);
}

static void on_started(struct launch *launch, const struct error *err)
{
    struct container *container = (struct container *)launch;

    container->launching = false;
    if (!container->events)
        return;
    if (err) {
        struct error why = *err;

        end(container, &why);
        return;
    }
    uv_pipe_open(&container->to_runner, launch->to_runner);
    uv_pipe_open(&container->from_runner, launch->from_runner);
    launch->to_runner = launch->from_runner = -1;
    container_send(container, &container->first_frames);
    container_pause(container, false);
}

static void on_removed(struct launch *launch)
{
    host_ids_return(&launch->host->ids, launch->host_id);
    close_handle(&((struct container *)launch)->timer);
}

static struct container *allocate(struct host *host, uid_t host_id, const struct container_spec *spec)
{
    struct container *container = mem_zeroed(sizeof *container);
    struct frame_filter filter = {.count_processes = host->gvisor};

    *container = (struct container){.image = image_hold(spec->image), .open_handles = 3};
    container->launch = (struct launch){.host = host, .host_id = host_id, .started = on_started, .removed = on_removed};
    container->launch.to_runner = container->launch.from_runner = container->launch.runtime_stderr = -1;
    snprintf(container->launch.name, sizeof container->launch.name, CGROUP_CONTAINER_PREFIX "%.8s-%" PRIu64,
             host->worker_id, ++host->containers_made);
    uv_pipe_init(host->loop, &container->to_runner, 0);
    uv_pipe_init(host->loop, &container->from_runner, 0);
    uv_timer_init(host->loop, &container->timer);
    container->to_runner.data = container->from_runner.data = container->timer.data = container;
    if (host->filter.length > 0)
        frame_put(&container->first_frames, FRAME_FILTER,
                  (struct span[]){SPAN_OF_STRUCT(filter), buf_span(&host->filter)}, 2);
    buf_add(&container->first_frames, spec->first_frames);
    frame_put(&container->first_frames, FRAME_HELLO, NULL, 0);
    host->containers_alive++;
    return container;
}

static int launch(struct container *container, const struct container_spec *spec, struct error *err)
{
    /* It has these until it is given a job: the job's own may be too tight for a runtime to start in. */
    const struct cgroup_limits start_limits = {.memory_mb = 512, .cpu_millicores = 1000, .tasks = 128};
    struct host *host = container->launch.host;

    if (cgroup_make(&container->launch.cgroup, &host->cgroups.own, container->launch.name, err) < 0)
        return -1;
    container_expire_in(container, START_TIMEOUT_MS);
    if (container_limit(container, start_limits, err) < 0 || host->engine->start(&container->launch, spec, err) < 0)
        return -1;
    container->launching = true;
    return 0;
}

struct container *container_start(struct host *host, const struct container_spec *spec, struct error *err)
{
    uid_t host_id = host_ids_take(&host->ids);
    struct container *container;

    if (!host_id) {
        error_set(err, "could not start a container: every host user id is in use");
        return NULL;
    }
    container = allocate(host, host_id, spec);
    if (launch(container, spec, err) < 0) {
        container_destroy(container);
        error_wrap(err, "could not start a container");
        return NULL;
    }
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
    return &container->launch.cgroup;
}

pid_t container_pid(const struct container *container)
{
    return container->launch.pid;
}

void container_expire_in(struct container *container, int64_t timeout_ms)
{
    cgroup_set_deadline(&container->launch.cgroup, clock_ms() + timeout_ms + REAPER_GRACE_MS);
}

int container_limit(struct container *container, struct cgroup_limits limits, struct error *err)
{
    limits.tasks++; /* the runner */
    if (container->launch.host->gvisor) {
        limits.memory_mb += GVISOR_MEMORY_MB;
        limits.tasks = limits.tasks * GVISOR_TASKS_EACH + GVISOR_TASKS;
    }
    return cgroup_limit(&container->launch.cgroup, &container->applied, limits, err);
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
        uv_read_start((uv_stream_t *)&container->from_runner, on_alloc, on_read);
}

void container_hang_up(struct container *container)
{
    int fd;

    /* Docker's two streams are one socket, which stays open for reading. */
    if (container->launch.host->engine->multiplexed && uv_fileno((uv_handle_t *)&container->to_runner, &fd) == 0)
        shutdown(fd, SHUT_WR);
    close_handle(&container->to_runner);
}

static void try_removing(uv_timer_t *timer)
{
    struct container *container = timer->data;
    struct launch *launch = &container->launch;

    if (container->launching || !cgroup_remove(&launch->cgroup)) {
        cgroup_kill(&launch->cgroup);
        return;
    }
    uv_timer_stop(timer);
    mem_close(&launch->to_runner);
    mem_close(&launch->from_runner);
    mem_close(&launch->runtime_stderr);
    launch->host->engine->remove(launch);
}

void container_destroy(struct container *container)
{
    container->events = NULL;
    close_handle(&container->to_runner);
    close_handle(&container->from_runner);
    /* A runner that is hung up on exits by itself, which takes every other process with it. */
    uv_timer_start(&container->timer, try_removing, REMOVE_AFTER_MS, REMOVE_RETRY_MS);
}
