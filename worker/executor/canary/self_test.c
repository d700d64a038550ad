#include "executor/canary/self_test.h"

#include "common/assets.h"
#include "executor/engine/counters.h"
#include "executor/plan.h"
#include "executor/stage.h"
#include "executor/templates.h"

#include <stdlib.h>

#define OUTPUT_MAX_BYTES 16384
#define HOST_HINT                                                                                                      \
    "Containers need Linux 5.10 or later with user namespaces (sysctl user.max_user_namespaces above 0) and "          \
    "seccomp, and an image built from the same sources: \"make image\"."

/* One run of the probe program. */
struct probe_run {
    struct trial *trial;
    struct sandbox *sandbox;
    struct stage *stage;
    struct buf printed[2];
};

/* The ways in which a program is started. */
enum way {
    IN_CONTAINER,
    NESTED,
    FORKED,
    WAYS
};

/* One way's test: a holder, and beside it the quick probes. */
struct trial {
    struct self_test *self_test;
    enum way way;
    struct sandbox *spawner, *template; /* NULL where the way has none */
    struct probe_run holder, looker;
};

struct self_test {
    uv_timer_t timer;
    struct host *host;
    struct image *image;
    const cJSON *language, *decoys;
    struct trial trials[WAYS];
    int unfinished;
    cJSON *findings;
    struct error failure; /* its message is empty if there was none */
    self_test_done *done;
    void *owner;
};

static void start_run(struct probe_run *run, enum probe_set_name set, const char *neighbour);

static void free_self_test(uv_handle_t *handle)
{
    free(handle->data);
}

static void close_run(struct probe_run *run)
{
    stage_close(&run->stage);
    if (run->sandbox)
        sandbox_destroy(run->sandbox);
    run->sandbox = NULL;
    buf_free(&run->printed[STDOUT]);
    buf_free(&run->printed[STDERR]);
}

static void close_trial(struct trial *trial)
{
    close_run(&trial->holder);
    close_run(&trial->looker);
    if (trial->template)
        sandbox_destroy(trial->template);
    if (trial->spawner)
        sandbox_destroy(trial->spawner);
    trial->spawner = trial->template = NULL;
}

void self_test_cancel(struct self_test *self_test)
{
    for (size_t i = 0; i < COUNT(self_test->trials); i++)
        close_trial(&self_test->trials[i]);
    image_release(&self_test->image);
    json_release(&self_test->findings);
    uv_close((uv_handle_t *)&self_test->timer, free_self_test);
}

static void finish(uv_timer_t *timer)
{
    struct self_test *self_test = timer->data;
    struct error *err = &self_test->failure;

    if (probes_worst(self_test->findings) == CANARY_BREACHED ||
        (!err->message[0] && probes_worst(self_test->findings) != CANARY_HELD)) {
        probes_error(self_test->findings, err);
        error_hint(err, "Check the runtime, and whatever wraps or configures it. docs/security.md has the probes.");
    } else if (err->message[0] && !err->hint[0]) {
        error_hint(err, HOST_HINT);
    }
    self_test->done(self_test->owner, self_test->findings, err->message[0] ? err : NULL);
    self_test_cancel(self_test);
}

static void judge(struct self_test *self_test, const struct probe_run *run)
{
    struct span rest = buf_span(&run->printed[STDERR]), last = span_of("it gave no answer");
    AUTO_FREE char *why = NULL;

    for (struct span line; span_next_line(&rest, &line);)
        last = line;
    why = span_string(last);
    probes_judge(self_test->findings, &probe_sets[PROBES_QUICK], "succeeded", buf_span(&run->printed[STDOUT]), why);
}

/* Whichever of the two ends first ends the trial. If that is the holder, no probe has held. */
static void on_ended(void *owner)
{
    struct probe_run *run = owner;
    struct trial *trial = run->trial;
    struct self_test *self_test = trial->self_test;
    const struct cgroup *cgroup = sandbox_cgroup(run->sandbox);
    bool may_do_without = trial->spawner && self_test->image == self_test->host->image;

    if (trial->way == FORKED && !run->stage->is_forked && host_forks(self_test->host))
        error_set(&self_test->host->why_not_forked, "a template could not enter a sandbox");
    if (run->stage->ending == OUR_FAILURE)
        error_set(may_do_without ? &self_test->host->why_not_nested : &self_test->failure, "%s", run->stage->detail);
    else if (cgroup_oom_kills(cgroup) < 0 || cgroup_cpu_us(cgroup) < 0)
        error_set(&self_test->failure, "the kernel does not count a cgroup's CPU time and out-of-memory kills");
    else
        judge(self_test, run);
    close_trial(trial);
    if (--self_test->unfinished == 0)
        uv_timer_start(&self_test->timer, finish, 0, 0);
}

static void on_output(void *owner, enum stream stream, struct span bytes)
{
    struct probe_run *run = owner;
    AUTO_FREE char *neighbour = NULL;

    if (run->printed[stream].length < OUTPUT_MAX_BYTES)
        buf_add(&run->printed[stream], bytes);
    neighbour = run->trial->looker.sandbox ? NULL : probes_read_holder(buf_span(&run->printed[STDOUT]));
    if (neighbour)
        start_run(&run->trial->looker, PROBES_QUICK, neighbour);
}

static bool on_product(void *owner, struct frame frame)
{
    return true;
}

static void on_template_ended(void *owner, const struct error *why, bool is_ours)
{
    ((struct host *)owner)->why_not_forked = *why;
}

static void start_template(struct trial *trial, const char *name)
{
    static const struct sandbox_events events = {.ended = on_template_ended};
    struct host *host = trial->self_test->host;

    trial->template = template_start(host, trial->spawner, trial->self_test->image, name);
    sandbox_listen(trial->template, &events, host);
}

static void start_run(struct probe_run *run, enum probe_set_name set, const char *neighbour)
{
    static const struct stage_events events = {on_output, on_product, on_ended};
    struct self_test *self_test = run->trial->self_test;
    AUTO_FREE char *entry = mem_string(json_string(self_test->language, "entry"));
    AUTO_FREE char *input = probes_request(&probe_sets[set], self_test->decoys, neighbour);
    struct job_file file = {.path = span_of(entry), .content = span_of(asset_text("sandbox/canary.py"))};
    struct job job = {
        .mode = "run", .profile = "default", .entry = entry, .files = &file, .file_count = 1, .input = span_of(input)};
    struct limits limits = limits_under(probe_limits, &self_test->host->config->ceilings);
    struct stage_request request = {.limits = host_start_limits(self_test->host),
                                    .timeout_ms = probe_sets[PROBES_HOLDER].timeout_ms,
                                    .collect_ms = STAGE_HANDLING_MS};
    AUTO_BUF frames = {0};

    if (run->trial->way == FORKED && !run->trial->template)
        start_template(run->trial, plan_template(self_test->language, &job, &probe_limits).name);
    if (run->trial->spawner)
        plan_sizes(&frames, &limits);
    plan_files(&frames, self_test->language, &job);
    plan_run(&frames, self_test->image, self_test->language, &job, &probe_limits, false);
    run->sandbox = sandbox_start(self_test->host, &(struct sandbox_spec){.image = self_test->image,
                                                                         .purpose = FOR_PROGRAM,
                                                                         .spawner = run->trial->spawner,
                                                                         .template = run->trial->template,
                                                                         .workspace_mb = limits.workspace_mb,
                                                                         .tmp_mb = limits.tmp_mb});
    run->stage = stage_start(run->sandbox, request, &frames, &events, run);
}

static void start_trial(struct self_test *self_test, enum way way)
{
    /* If the spawner ends, so do its sandboxes, which say why. */
    static const struct sandbox_events unheeded = {0};
    struct trial *trial = &self_test->trials[way];

    *trial = (struct trial){.self_test = self_test, .way = way, .holder.trial = trial, .looker.trial = trial};
    if (way != IN_CONTAINER) {
        trial->spawner =
            sandbox_start(self_test->host, &(struct sandbox_spec){.image = self_test->image, .purpose = FOR_SPAWNER});
        sandbox_listen(trial->spawner, &unheeded, NULL);
    }
    self_test->unfinished++;
    start_run(&trial->holder, PROBES_HOLDER, NULL);
}

static const cJSON *canary_language(const struct image *image)
{
    const cJSON *language;

    cJSON_ArrayForEach (language, image->languages)
        if (cJSON_IsTrue(json_get(language, "runs_canary")) && json_string(language, "entry"))
            break;
    return language;
}

struct self_test *self_test_start(struct host *host, struct image *image, const struct decoys *decoys,
                                  self_test_done *done, void *owner)
{
    struct self_test *self_test = mem_zeroed(sizeof *self_test);

    *self_test = (struct self_test){.host = host, .image = image_hold(image), .done = done, .owner = owner};
    self_test->language = canary_language(image);
    self_test->decoys = decoys->description;
    self_test->findings = cJSON_CreateObject();
    uv_timer_init(host->loop, &self_test->timer);
    self_test->timer.data = self_test;
    if (!self_test->language) {
        error_set(&self_test->failure,
                  "no language in the image has \"runs_canary\", so its sandboxes cannot be tested");
        error_hint(&self_test->failure, "Build or import the image of this version of runmoat.");
        uv_timer_start(&self_test->timer, finish, 0, 0);
        return self_test;
    }
    start_trial(self_test, IN_CONTAINER);
    if (host_nests(host))
        start_trial(self_test, NESTED);
    if (host_forks(host))
        start_trial(self_test, FORKED);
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
