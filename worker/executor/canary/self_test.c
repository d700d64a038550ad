#include "executor/canary/self_test.h"

#include "common/assets.h"
#include "executor/engine/container.h"
#include "executor/plan.h"

#include <stdlib.h>

#define ROUNDS 2
#define TIMEOUT_MS 120000
#define OUTPUT_MAX_BYTES 16384
#define HOST_HINT                                                                                                      \
    "Containers need Linux 5.10 or later with user namespaces (sysctl user.max_user_namespaces above 0) and "          \
    "seccomp, and an image built from the same sources: \"make image\"."

struct self_test {
    uv_timer_t timer;
    struct host *host;
    struct image *image;
    char *request;
    struct container *container;
    struct buf output, errors;
    cJSON *findings;
    int rounds;
    self_test_done *done;
    void *owner;
};

static void free_self_test(uv_handle_t *handle)
{
    free(handle->data);
}

static void end_round(struct self_test *self_test)
{
    if (self_test->container)
        container_destroy(self_test->container);
    self_test->container = NULL;
    buf_free(&self_test->output);
    buf_free(&self_test->errors);
}

void self_test_cancel(struct self_test *self_test)
{
    end_round(self_test);
    image_release(&self_test->image);
    json_release(&self_test->findings);
    free(self_test->request);
    uv_close((uv_handle_t *)&self_test->timer, free_self_test);
}

static void finish(struct self_test *self_test, const struct error *err)
{
    self_test->done(self_test->owner, self_test->findings, err);
    self_test_cancel(self_test);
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

static const cJSON *canary_language(const struct image *image)
{
    const cJSON *language;

    cJSON_ArrayForEach (language, image->languages)
        if (cJSON_IsTrue(json_get(language, "runs_canary")) && json_string(language, "entry"))
            break;
    return language;
}

static void send_probes(struct self_test *self_test, const cJSON *language)
{
    AUTO_FREE char *entry = mem_string(json_string(language, "entry"));
    struct job_file file = {.path = span_of(entry), .content = span_of(asset_text("sandbox/canary.py"))};
    struct job job = {.mode = "run", .profile = "default", .entry = entry, .files = &file, .file_count = 1};
    AUTO_BUF frames = {0};

    job.input = span_of(self_test->request);
    plan_files(&frames, language, &job);
    plan_run(&frames, language, &job, &probe_limits, false);
    container_expire_in(self_test->container, TIMEOUT_MS);
    container_send(self_test->container, &frames);
}

static void on_ready(void *owner)
{
    struct self_test *self_test = owner;
    const struct cgroup *cgroup = container_cgroup(self_test->container);
    const cJSON *language = canary_language(self_test->image);
    struct error err;

    if (cgroup_oom_kills(cgroup) < 0 || cgroup_cpu_us(cgroup) < 0) {
        error_set(&err, "the kernel does not count a cgroup's CPU time and out-of-memory kills");
        on_ended(self_test, &err);
    } else if (!language) {
        error_set(&err, "no language in the image has \"runs_canary\", so its containers cannot be tested");
        error_hint(&err, "Build or import the image of this version of runmoat.");
        on_ended(self_test, &err);
    } else {
        send_probes(self_test, language);
    }
}

static void begin_round(uv_timer_t *timer);

static void judge_round(struct self_test *self_test)
{
    struct span rest = buf_span(&self_test->errors), last = span_of("it gave no answer");
    AUTO_FREE char *why = NULL;
    struct error err;

    for (struct span line; span_next_line(&rest, &line);)
        last = line;
    why = span_string(last);
    probes_judge(self_test->findings, &probe_sets[0], "succeeded", buf_span(&self_test->output), why);
    end_round(self_test);
    if (probes_worst(self_test->findings) != CANARY_HELD) {
        probes_error(self_test->findings, &err);
        error_hint(&err, "Check the runtime, and whatever wraps or configures it. docs/security.md has the probes.");
        finish(self_test, &err);
    } else if (++self_test->rounds == ROUNDS) {
        finish(self_test, NULL);
    } else {
        uv_timer_start(&self_test->timer, begin_round, 0, 0);
    }
}

static void on_frame(void *owner, struct frame frame)
{
    struct self_test *self_test = owner;
    struct buf *kept = frame.type == FRAME_STDOUT ? &self_test->output : &self_test->errors;

    if (frame.type == FRAME_DONE || frame.type == FRAME_FAULT)
        judge_round(self_test);
    else if ((frame.type == FRAME_STDOUT || frame.type == FRAME_STDERR) && kept->length < OUTPUT_MAX_BYTES)
        buf_add(kept, frame.payload);
}

static void begin_round(uv_timer_t *timer)
{
    static const struct container_events events = {on_ready, on_frame, on_ended};
    struct self_test *self_test = timer->data;
    struct container_spec spec = {.image = self_test->image,
                                  .limits = limits_under(probe_limits, &self_test->host->config->ceilings)};
    struct error err;

    self_test->container = container_start(self_test->host, &spec, &err);
    if (!self_test->container) {
        on_ended(self_test, &err);
        return;
    }
    container_listen(self_test->container, &events, self_test);
    uv_timer_start(timer, on_timeout, TIMEOUT_MS, 0);
}

struct self_test *self_test_start(struct host *host, struct image *image, const struct decoys *decoys,
                                  self_test_done *done, void *owner)
{
    struct self_test *self_test = mem_zeroed(sizeof *self_test);

    *self_test = (struct self_test){.host = host, .image = image_hold(image), .done = done, .owner = owner};
    self_test->request = probes_request(&probe_sets[0], decoys->description);
    self_test->findings = cJSON_CreateObject();
    uv_timer_init(host->loop, &self_test->timer);
    self_test->timer.data = self_test;
    uv_timer_start(&self_test->timer, begin_round, 0, 0);
    return self_test;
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

int self_test_run(struct host *host, const struct decoys *decoys, cJSON **findings, struct error *err)
{
    struct waiting waiting = {.findings = findings, .err = err};

    self_test_start(host, host->image, decoys, on_done, &waiting);
    while (!waiting.done)
        uv_run(host->loop, UV_RUN_ONCE);
    return waiting.failed ? -1 : 0;
}
