#include "executor/packages/installer.h"

#include "common/files.h"
#include "executor/packages/tunnel.h"
#include "executor/packages/unpack.h"
#include "executor/stage.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <sysexits.h>

#define INSTALLER_OPEN_FILES 1024
#define ERRORS_MAX_BYTES 8192
/* With this much of its files unwritten, the installer is not read from. */
#define PAUSE_AT_BYTES (4 << 20)
#define SYSTEM_CERTIFICATES "/etc/ssl/certs/ca-certificates.crt"

struct installer {
    uv_work_t work;
    struct host *host;
    struct registry registry;
    struct sandbox *container; /* NULL once it has ended, when its last files may still be being written */
    struct tunnel *tunnel;
    struct stage *stage;
    struct buf job, errors;
    struct buf unwritten; /* frames of its files */
    struct error failure; /* the first; its message is empty if there was none */
    installer_done *done;
    void *owner;

    bool is_writing; /* the rest is a thread's while this is set */
    struct buf batch;
    struct unpack unpack;
    struct error unpack_failure;
};

static void advance(struct installer *installer);

static void write_batch(uv_work_t *work)
{
    struct installer *installer = (struct installer *)work;
    struct span rest = buf_span(&installer->batch);
    struct frame frame;

    while (frame_take(&rest, &frame) > 0 && unpack_frame(&installer->unpack, frame, &installer->unpack_failure) == 0)
        continue;
    buf_free(&installer->batch);
}

static void after_batch(uv_work_t *work, int status)
{
    struct installer *installer = (struct installer *)work;

    installer->is_writing = false;
    if (!installer->failure.message[0])
        installer->failure = installer->unpack_failure;
    advance(installer);
}

static void report(struct installer *installer)
{
    AUTO_JSON *installed =
        installer->failure.message[0] ? NULL : unpack_installed(&installer->unpack, &installer->failure);

    unpack_free(&installer->unpack);
    installer->done(installer->owner, installed, installer->unpack.bytes, installed ? NULL : &installer->failure);
    buf_free(&installer->job);
    buf_free(&installer->errors);
    buf_free(&installer->unwritten);
    free(installer);
}

/* Has a thread write what has come, or reports once nothing more will. */
static void advance(struct installer *installer)
{
    if (installer->is_writing)
        return;
    if (installer->unwritten.length > 0 && !installer->failure.message[0]) {
        installer->batch = buf_take(&installer->unwritten);
        installer->is_writing = true;
        uv_queue_work(installer->host->loop, &installer->work, write_batch, after_batch);
    } else if (!installer->container) {
        report(installer);
        return;
    }
    if (installer->stage)
        stage_pause(installer->stage, false);
}

/* err is NULL if the installer succeeded. */
static void end(struct installer *installer, const struct error *err)
{
    if (err && !installer->failure.message[0])
        installer->failure = *err;
    if (installer->tunnel)
        tunnel_close(installer->tunnel);
    stage_close(&installer->stage);
    sandbox_destroy(installer->container);
    installer->container = NULL;
    advance(installer);
}

static void end_for_now(struct installer *installer, const char *why)
{
    struct error err;

    error_set(&err, "%s", why);
    err.number = EAGAIN;
    end(installer, &err);
}

/* Says why it failed: with the lines that pip or npm marked as errors, or else with the last line of its stderr. */
static int explain(const struct installer *installer, struct error *err)
{
    struct span rest = buf_span(&installer->errors), last = span_of("the installer failed");
    AUTO_BUF marked = {0};

    for (struct span line; span_next_line(&rest, &line);) {
        last = line.length > 0 ? line : last;
        if (marked.length < 300 && (span_starts(line, "ERROR: ") || span_starts(line, "npm ERR! ")))
            buf_printf(&marked, "%s%.*s", marked.length > 0 ? "; " : "", (int)line.length, line.data);
    }
    last = marked.length > 0 ? buf_span(&marked) : last;
    return error_set(err, "%.*s", (int)(last.length < 600 ? last.length : 600), last.data);
}

static void on_output(void *owner, enum stream stream, struct span bytes)
{
    struct installer *installer = owner;

    if (stream == STDERR && installer->errors.length < ERRORS_MAX_BYTES)
        buf_add(&installer->errors, bytes);
}

/* The files of an installer that failed are not taken. */
static bool on_product(void *owner, struct frame frame)
{
    struct installer *installer = owner;

    if (installer->stage->exit.wait_status != 0 || installer->failure.message[0] ||
        (frame.type != FRAME_CHANGE && frame.type != FRAME_DATA))
        return false;
    frame_put(&installer->unwritten, frame.type, &frame.payload, 1);
    if (installer->unwritten.length > PAUSE_AT_BYTES)
        stage_pause(installer->stage, true);
    advance(installer);
    return true;
}

static void on_stage_ended(void *owner)
{
    struct installer *installer = owner;
    const struct stage *stage = installer->stage;
    struct error err = {0};

    if (stage->ending == OUR_FAILURE || stage->ending == WORKER_OUT_OF_MEMORY) {
        end_for_now(installer, stage->ending == OUR_FAILURE ? stage->detail : "the worker ran out of memory");
        return;
    }
    if (stage->ending == OUT_OF_MEMORY)
        error_set(&err, "the installer ran out of memory (layer_mb)");
    else if (stage->ending == TIMED_OUT)
        error_set(&err, "it took more than %d s", INSTALLER_TIMEOUT_MS / 1000);
    else if (stage->exit.wait_status != 0)
        explain(installer, &err);
    else if (stage->ending != EXITED)
        error_set(&err, "%s", stage->detail);
    if (stage->exit.wait_status == W_EXITCODE(EX_TEMPFAIL, 0))
        err.number = EAGAIN;
    end(installer, err.message[0] ? &err : NULL);
}

static void on_tunnel_opened(void *owner, const struct error *err)
{
    static const struct stage_events events = {on_output, on_product, on_stage_ended};
    struct installer *installer = owner;
    /* Its files are in memory twice over: as downloaded, and as installed. */
    struct stage_request request = {.limits = {INSTALLER_MEMORY_MB + 2 * installer->host->config->layer_mb,
                                               INSTALLER_CPU_MILLICORES, INSTALLER_PROCESSES},
                                    .timeout_ms = INSTALLER_TIMEOUT_MS,
                                    .collect_ms = INSTALLER_TIMEOUT_MS};

    if (err)
        end(installer, err);
    else
        installer->stage = stage_start(installer->container, request, &installer->job, &events, installer);
}

static void on_ready(void *owner)
{
    struct installer *installer = owner;

    installer->tunnel =
        tunnel_open(installer->host, installer->container, &installer->registry, on_tunnel_opened, installer);
}

static void on_ended(void *owner, const struct error *why, bool is_ours)
{
    end_for_now(owner, why->message);
}

static void plan(struct installer *installer, const cJSON *rules, const struct strings *specs)
{
    const struct config *config = installer->host->config;
    struct frame_go go = {.files_bytes = (uint64_t)config->layer_mb << 20,
                          .files_count = LAYER_MAX_FILES,
                          .workspace_bytes = UINT64_MAX,
                          .only_files = true};
    struct frame_file head = {.mode = 0644, .path_length = (uint32_t)strlen("ca.pem")};
    AUTO_STRINGS variables = {0};
    AUTO_STRINGS argv = {0};
    AUTO_BUF certificates = {0};
    struct error ignored;

    buf_add(&certificates, buf_span(&installer->host->registry_certificates));
    if (config->registry_ca_file || file_read(SYSTEM_CERTIFICATES, 4 << 20, &certificates, &ignored) == 0)
        frame_put(&installer->job, FRAME_FILE,
                  (struct span[]){SPAN_OF_STRUCT(head), span_of("ca.pem"), buf_span(&certificates)}, 3);
    json_strings(json_get(rules, "install"), &argv);
    strings_add(&argv, installer->registry.url);
    for (size_t i = 0; i < specs->count; i++)
        strings_add(&argv, specs->items[i]);
    frame_put_command(&installer->job, FRAME_COMMAND, &argv, &variables,
                      (struct frame_command){.file_bytes = go.files_bytes,
                                             .open_files = INSTALLER_OPEN_FILES,
                                             .stack_bytes = USUAL_STACK_MB << 20,
                                             .processes = INSTALLER_PROCESSES});
    frame_put(&installer->job, FRAME_GO, (struct span[]){SPAN_OF_STRUCT(go)}, 1);
}

struct installer *installer_start(struct host *host, struct image *image, const cJSON *rules,
                                  const struct strings *specs, const char *folder, installer_done *done, void *owner,
                                  struct error *err)
{
    static const struct sandbox_events events = {.ready = on_ready, .ended = on_ended};
    const char *manager = json_string(rules, "manager");
    int64_t layer_mb = host->config->layer_mb;
    struct sandbox_spec spec = {.image = image,
                                .purpose = span_is(span_of(manager), "pip") ? FOR_PIP : FOR_NPM,
                                .workspace_mb = layer_mb,
                                .tmp_mb = layer_mb};
    struct installer *installer;
    struct registry registry;

    if (host->kind == RUNTIME_DOCKER && host->gvisor) {
        error_set(err, "packages cannot be installed under Docker with gVisor; use the engine \"oci\"");
        return NULL;
    }
    if (registry_describe(host->config, manager, &registry, err) < 0)
        return NULL;
    installer = mem_zeroed(sizeof *installer);
    *installer = (struct installer){.host = host, .registry = registry, .done = done, .owner = owner};
    installer->unpack = (struct unpack){.folder = folder, .limit_bytes = layer_mb << 20, .fd = -1};
    plan(installer, rules, specs);
    installer->container = sandbox_start(host, &spec);
    sandbox_listen(installer->container, &events, installer);
    return installer;
}

void installer_stop(struct installer *installer)
{
    if (installer->container)
        end_for_now(installer, "the worker is stopping");
}
