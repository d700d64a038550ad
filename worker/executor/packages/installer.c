#include "executor/packages/installer.h"

#include "common/files.h"
#include "executor/packages/tunnel.h"
#include "executor/packages/unpack.h"

#include <stdlib.h>
#include <string.h>

#define TIMEOUT_MS 600000
#define INSTALLER_MEMORY_MB 512 /* besides its files */
#define INSTALLER_CPU_MILLICORES 1000
#define INSTALLER_PROCESSES 128
#define INSTALLER_OPEN_FILES 1024
#define ERRORS_MAX_BYTES 8192
#define SYSTEM_CERTIFICATES "/etc/ssl/certs/ca-certificates.crt"

struct installer {
    uv_timer_t deadline;
    struct host *host;
    struct registry registry;
    struct container *container;
    struct tunnel *tunnel;
    struct buf job, errors;
    struct unpack unpack;
    bool succeeded;
    installer_done *done;
    void *owner;
};

static void fail(struct installer *installer, const struct error *err)
{
    installer->done(installer->owner, NULL, 0, err);
}

/* Says why it failed: with the lines that pip or npm marked as errors, or else with the last line of its stderr. */
static int explain(const struct installer *installer, struct error *err)
{
    struct span rest = buf_span(&installer->errors), last = span_of("the installer failed");
    AUTO_BUF marked = {0};

    if (cgroup_oom_kills(container_cgroup(installer->container)) > 0)
        return error_set(err, "the installer ran out of memory (layer_mb)");
    for (struct span line; span_next_line(&rest, &line);) {
        last = line.length > 0 ? line : last;
        if (marked.length < 300 && (span_starts(line, "ERROR: ") || span_starts(line, "npm ERR! ")))
            buf_printf(&marked, "%s%.*s", marked.length > 0 ? "; " : "", (int)line.length, line.data);
    }
    last = marked.length > 0 ? buf_span(&marked) : last;
    return error_set(err, "%.*s", (int)(last.length < 600 ? last.length : 600), last.data);
}

static int handle(struct installer *installer, struct frame frame, struct error *err)
{
    struct frame_exit result;

    switch (frame.type) {
    case FRAME_STARTED:
    case FRAME_STDOUT:
        return 0;
    case FRAME_STDERR:
        if (installer->errors.length < ERRORS_MAX_BYTES)
            buf_add(&installer->errors, frame.payload);
        return 0;
    case FRAME_EXITED:
        installer->succeeded = frame_head(&frame, &result, sizeof result) && result.wait_status == 0;
        return 0;
    case FRAME_CHANGE:
    case FRAME_DATA:
        return installer->succeeded ? unpack_frame(&installer->unpack, frame, err) : explain(installer, err);
    default:
        return explain(installer, err);
    }
}

static void on_frame(void *owner, struct frame frame)
{
    struct installer *installer = owner;
    struct error err;

    if (frame.type == FRAME_DONE && installer->succeeded) {
        AUTO_JSON *installed = unpack_installed(&installer->unpack, &err);

        installer->done(installer->owner, installed, installer->unpack.bytes, installed ? NULL : &err);
    } else if (handle(installer, frame, &err) < 0) {
        fail(installer, &err);
    }
}

static void on_ready(void *owner)
{
    struct installer *installer = owner;
    /* Its files are in memory twice over: as downloaded, and as installed. */
    struct cgroup_limits limits = {INSTALLER_MEMORY_MB + 2 * installer->host->config->layer_mb,
                                   INSTALLER_CPU_MILLICORES, INSTALLER_PROCESSES};
    struct error err;

    container_expire_in(installer->container, TIMEOUT_MS);
    installer->tunnel = tunnel_open(installer->host->loop, installer->container, &installer->registry, &err);
    if (!installer->tunnel || container_limit(installer->container, limits, &err) < 0)
        fail(installer, &err);
    else
        container_send(installer->container, &installer->job);
}

static void on_ended(void *owner, const struct error *why)
{
    fail(owner, why);
}

static void on_deadline(uv_timer_t *timer)
{
    struct error err;

    error_set(&err, "it took more than %d s", TIMEOUT_MS / 1000);
    fail(timer->data, &err);
}

static int plan(struct installer *installer, const cJSON *rules, const struct strings *specs, struct error *err)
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

    if (file_read(config->registry_ca_file ? config->registry_ca_file : SYSTEM_CERTIFICATES, 4 << 20, &certificates,
                  err) == 0)
        frame_put(&installer->job, FRAME_FILE,
                  (struct span[]){SPAN_OF_STRUCT(head), span_of("ca.pem"), buf_span(&certificates)}, 3);
    else if (config->registry_ca_file)
        return -1;
    json_strings(json_get(rules, "install"), &argv);
    strings_add(&argv, installer->registry.url);
    for (size_t i = 0; i < specs->count; i++)
        strings_add(&argv, specs->items[i]);
    frame_put_command(&installer->job, FRAME_COMMAND, &argv, &variables,
                      (struct frame_command){.file_bytes = go.files_bytes,
                                             .open_files = INSTALLER_OPEN_FILES,
                                             .processes = INSTALLER_PROCESSES});
    frame_put(&installer->job, FRAME_GO, (struct span[]){SPAN_OF_STRUCT(go)}, 1);
    return 0;
}

static int start(struct installer *installer, struct image *image, const cJSON *rules, const struct strings *specs,
                 struct error *err)
{
    static const struct container_events events = {on_ready, on_frame, on_ended};
    const struct config *config = installer->host->config;
    struct container_spec spec = {.image = image,
                                  .limits = {.workspace_mb = config->layer_mb, .tmp_mb = config->layer_mb}};
    AUTO_BUF hosts = {0};

    if (registry_describe(config, json_string(rules, "manager"), &installer->registry, err) < 0 ||
        plan(installer, rules, specs, err) < 0)
        return -1;
    registry_hosts_file(&installer->registry, &hosts);
    spec.installer_hosts = hosts.data;
    installer->container = container_start(installer->host, &spec, err);
    if (!installer->container)
        return -1;
    container_listen(installer->container, &events, installer);
    uv_timer_start(&installer->deadline, on_deadline, TIMEOUT_MS, 0);
    return 0;
}

struct installer *installer_start(struct host *host, struct image *image, const cJSON *rules,
                                  const struct strings *specs, const char *folder, installer_done *done, void *owner,
                                  struct error *err)
{
    struct installer *installer = mem_zeroed(sizeof *installer);

    *installer = (struct installer){.host = host, .done = done, .owner = owner};
    installer->unpack = (struct unpack){.folder = folder, .limit_bytes = host->config->layer_mb << 20, .fd = -1};
    uv_timer_init(host->loop, &installer->deadline);
    installer->deadline.data = installer;
    if (start(installer, image, rules, specs, err) == 0)
        return installer;
    installer_close(installer);
    return NULL;
}

static void free_installer(uv_handle_t *handle)
{
    free(handle->data);
}

void installer_close(struct installer *installer)
{
    if (installer->tunnel)
        tunnel_close(installer->tunnel);
    if (installer->container)
        container_destroy(installer->container);
    buf_free(&installer->job);
    buf_free(&installer->errors);
    unpack_free(&installer->unpack);
    uv_close((uv_handle_t *)&installer->deadline, free_installer);
}
