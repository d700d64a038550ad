#include "executor/canary/trial.h"

#include "common/assets.h"
#include "executor/engine/container.h"

#include <stdlib.h>
#include <string.h>

#define ROUNDS 2
#define TIMEOUT_MS 120000
#define OUTPUT_MAX_BYTES 16384
#define HOST_HINT                                                                                                      \
    "Containers need Linux 5.10 or later with user namespaces (sysctl user.max_user_namespaces above 0) and "          \
    "seccomp, and an image built from the same sources: \"make image\"."

struct trial {
    uv_timer_t timer;
    struct host *host;
    struct image *image;
    char *request;
    struct container *container;
    struct buf output, complaints;
    cJSON *findings;
    int rounds;
    trial_done *done;
    void *owner;
};

static void free_trial(uv_handle_t *handle)
{
    free(handle->data);
}

static void end_round(struct trial *trial)
{
    if (trial->container)
        container_destroy(trial->container);
    trial->container = NULL;
    buf_free(&trial->output);
    buf_free(&trial->complaints);
}

void trial_cancel(struct trial *trial)
{
    end_round(trial);
    image_release(&trial->image);
    json_release(&trial->findings);
    free(trial->request);
    uv_close((uv_handle_t *)&trial->timer, free_trial);
}

static void finish(struct trial *trial, const struct error *err)
{
    trial->done(trial->owner, trial->findings, err);
    trial_cancel(trial);
}

static void on_ended(void *owner, const struct error *why)
{
    struct error err = *why;

    if (!err.hint[0])
        error_hint(&err, HOST_HINT);
    finish(owner, &err);
}

static void on_timeout(uv_timer_t *timer)
{
    struct error err;

    error_set(&err, "the canary's probes did not finish within %d s", TIMEOUT_MS / 1000);
    on_ended(timer->data, &err);
}

static void on_ready(void *owner)
{
    struct trial *trial = owner;
    const struct cgroup *cgroup = container_cgroup(trial->container);
    struct limits limits = limits_standard();
    struct frame_file file = {.path_length = (uint32_t)strlen("canary.py")};
    struct frame_go go = {0};
    AUTO_STRINGS variables = {0};
    AUTO_STRINGS argv = {0};
    AUTO_BUF frames = {0};
    struct error err;

    if (cgroup_oom_kills(cgroup) < 0 || cgroup_cpu_us(cgroup) < 0) {
        error_set(&err, "the kernel does not count a cgroup's CPU time and out-of-memory kills");
        on_ended(trial, &err);
        return;
    }
    strings_add(&argv, "python3");
    strings_add(&argv, "canary.py");
    frame_put(&frames, FRAME_FILE,
              (struct span[]){SPAN_OF_STRUCT(file), span_of("canary.py"), span_of(asset_text("sandbox/canary.py"))}, 3);
    frame_put_command(&frames, FRAME_COMMAND, &argv, &variables,
                      (struct frame_command){.file_bytes = (uint64_t)limits.file_mb << 20,
                                             .open_files = (uint32_t)limits.open_files,
                                             .processes = (uint32_t)limits.processes});
    frame_put(&frames, FRAME_GO, (struct span[]){SPAN_OF_STRUCT(go), span_of(trial->request)}, 2);
    container_expire_in(trial->container, TIMEOUT_MS);
    container_send(trial->container, &frames);
}

static void begin_round(uv_timer_t *timer);

static void judge_round(struct trial *trial)
{
    struct span rest = buf_span(&trial->complaints), last = span_of("it gave no answer");
    AUTO_FREE char *why = NULL;
    struct error err;

    for (struct span line; span_next_line(&rest, &line);)
        last = line;
    why = span_string(last);
    probes_judge(trial->findings, &probe_sets[0], "succeeded", buf_span(&trial->output), why);
    end_round(trial);
    if (probes_worst(trial->findings) != CANARY_HELD) {
        probes_complain(trial->findings, &err);
        error_hint(&err, "Check the runtime, and whatever wraps or configures it. docs/security.md has the probes.");
        finish(trial, &err);
    } else if (++trial->rounds == ROUNDS) {
        finish(trial, NULL);
    } else {
        uv_timer_start(&trial->timer, begin_round, 0, 0);
    }
}

static void on_frame(void *owner, struct frame frame)
{
    struct trial *trial = owner;
    struct buf *kept = frame.type == FRAME_STDOUT ? &trial->output : &trial->complaints;

    if (frame.type == FRAME_DONE || frame.type == FRAME_FAULT)
        judge_round(trial);
    else if ((frame.type == FRAME_STDOUT || frame.type == FRAME_STDERR) && kept->length < OUTPUT_MAX_BYTES)
        buf_add(kept, frame.payload);
}

static void begin_round(uv_timer_t *timer)
{
    static const struct container_events events = {on_ready, on_frame, on_ended};
    struct trial *trial = timer->data;
    struct container_spec spec = {.image = trial->image,
                                  .limits = limits_under(limits_standard(), &trial->host->config->ceilings)};
    struct error err;

    trial->container = container_start(trial->host, &spec, &err);
    if (!trial->container) {
        on_ended(trial, &err);
        return;
    }
    container_listen(trial->container, &events, trial);
    uv_timer_start(timer, on_timeout, TIMEOUT_MS, 0);
}

struct trial *trial_start(struct host *host, struct image *image, const struct decoys *decoys, trial_done *done,
                          void *owner)
{
    struct trial *trial = mem_zeroed(sizeof *trial);

    *trial = (struct trial){.host = host, .image = image_hold(image), .done = done, .owner = owner};
    trial->request = probes_request(&probe_sets[0], decoys->description);
    trial->findings = cJSON_CreateObject();
    uv_timer_init(host->loop, &trial->timer);
    trial->timer.data = trial;
    uv_timer_start(&trial->timer, begin_round, 0, 0);
    return trial;
}

struct waiting {
    bool done, failed;
    cJSON **findings;
    struct error *err;
};

static void on_done(void *owner, const cJSON *findings, const struct error *err)
{
    struct waiting *waiting = owner;

    waiting->done = true;
    waiting->failed = err != NULL;
    *waiting->findings = cJSON_Duplicate(findings, true);
    if (err)
        *waiting->err = *err;
}

int trial_run(struct host *host, const struct decoys *decoys, cJSON **findings, struct error *err)
{
    struct waiting waiting = {.findings = findings, .err = err};

    trial_start(host, host->image, decoys, on_done, &waiting);
    host_run_until(host, &waiting.done);
    return waiting.failed ? -1 : 0;
}
