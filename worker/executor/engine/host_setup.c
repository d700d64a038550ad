#include "executor/engine/host_setup.h"

#include "common/clock.h"
#include "common/files.h"
#include "common/health.h"
#include "common/process.h"
#include "common/text.h"
#include "executor/engine/docker.h"
#include "executor/engine/filter.h"
#include "executor/packages/registry.h"
#include "runner/layout.h"

#include <grp.h>
#include <libgen.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define CLOSE_TIMEOUT_MS 90000
#define DESCRIPTORS_PER_SLOT 8
#define CERTIFICATES_MAX_BYTES (4 << 20)
/* More than the worker adds to any deadline. */
#define DEADLINE_SLACK_MS 120000
#define INSTALL_HINT "Install it (apt-get install %s), or set \"runtime\" to the path of crun, runc or runsc."

static const char *const runtime_names[] = {
    [RUNTIME_CRUN] = "crun", [RUNTIME_RUNC] = "runc", [RUNTIME_RUNSC] = "runsc"};

static int identify(struct host *host, struct error *err)
{
    AUTO_BUF output = {0};

    if (process_run(ARGV(host->runtime, "--version"), NULL, (struct span){0}, &output, err) < 0)
        return error_wrap(err, "the container runtime is broken");
    for (enum launch_runtime kind = RUNTIME_CRUN; kind < COUNT(runtime_names); kind++) {
        AUTO_FREE char *start = mem_printf("%s version ", runtime_names[kind]);
        const char *version;

        if (!span_starts(buf_span(&output), start))
            continue;
        version = output.data + strlen(start);
        host->kind = kind;
        host->gvisor = kind == RUNTIME_RUNSC;
        host->description = mem_printf("oci/%s %.*s", runtime_names[kind], (int)strcspn(version, "\n"), version);
        return 0;
    }
    return error_set(err, "the container runtime %s is not crun, runc or runsc", host->runtime);
}

static int find_runtime(struct host *host, struct error *err)
{
    const char *name = host->config->runtime ? host->config->runtime : "crun", *package = "crun";

    for (size_t i = 0; i < COUNT(runtime_names); i++)
        if (span_ends(span_of(name), runtime_names[i]))
            package = runtime_names[i];
    host->runtime = process_find(name);
    if (!host->runtime)
        error_set(err, "the container runtime \"%s\" is not installed", name);
    return host->runtime && identify(host, err) == 0 ? 0 : error_hint(err, INSTALL_HINT, package);
}

int host_find_engine(struct host *host, struct error *err)
{
    if (strcmp(host->config->engine, "oci") == 0)
        return find_runtime(host, err);
    if (strcmp(host->config->engine, "docker") == 0)
        return docker_find(host, err);
    error_set(err, "unknown engine \"%.40s\"", host->config->engine);
    return error_hint(err, "Set \"engine\" to oci or docker.");
}

/* The launcher, and so every container, inherits these. */
static int prepare_process(const struct config *config, struct error *err)
{
    rlim_t needed = (rlim_t)MAX(config->ceilings.open_files, DESCRIPTORS_PER_SLOT * config->slots);
    struct rlimit files;

    if (geteuid() != 0) {
        error_set(err, "a worker needs root to start its launcher");
        return error_hint(err, "Use sudo, or \"runmoat up\" for the local stack.");
    }
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max = MAX(files.rlim_max, needed);
    if (setrlimit(RLIMIT_NOFILE, &files) < 0) {
        error_errno(err, "could not raise the limit of open files to %llu", (unsigned long long)needed);
        return error_hint(err, "Raise LimitNOFILE or \"ulimit -Hn\", or lower ceiling_open_files and slots.");
    }
    umask(022);
    signal(SIGPIPE, SIG_IGN);
    if (unshare(CLONE_NEWNS) < 0 || mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) < 0) {
        error_errno(err, "could not make a mount namespace");
        return error_hint(err, "The launcher needs CAP_SYS_ADMIN; inside a container, that means a privileged one.");
    }
    return 0;
}

static void describe_ceilings(const struct host *host, struct launch_settings *out)
{
    const struct config *config = host->config;
    const struct limits *most = &config->ceilings;

    out->start_limits = host_with_room(host, host_start_limits(host));
    out->program.limits =
        host_with_room(host, (struct cgroup_limits){MAX(most->memory_mb + INPUT_MB, most->compile_memory_mb),
                                                    most->cpu_millicores, MAX(most->processes, COMPILER_PROCESSES)});
    out->program.workspace_mb = most->workspace_mb;
    out->program.tmp_mb = most->tmp_mb;
    out->installer.limits = host_with_room(host, (struct cgroup_limits){INSTALLER_MEMORY_MB + 2 * config->layer_mb,
                                                                        INSTALLER_CPU_MILLICORES, INSTALLER_PROCESSES});
    out->installer.workspace_mb = out->installer.tmp_mb = config->layer_mb;
    out->longest_ms = MAX(MAX(most->timeout_ms, most->compile_timeout_ms), SPARE_LIFE_MS) + DEADLINE_SLACK_MS;
    out->memory_total_mb = config->memory_total_mb;
}

static int start_launcher(struct host *host, const struct passwd *user, struct error *err)
{
    const struct config *config = host->config;
    AUTO_FREE struct launch_settings *settings = mem_zeroed(sizeof *settings);
    AUTO_FREE char *image = image_configured_path(config);
    AUTO_FREE char *name = mem_printf(CGROUP_WORKER_PREFIX "%s", host->worker_id);
    struct cgroup here = {0};
    int located = cgroup_locate(getpid(), &here, err); /* on v2 the launcher may move this process */

    if (located == 0)
        cgroup_name(&host->cgroup, &here, name);
    cgroup_free(&here);
    *settings = (struct launch_settings){.worker_uid = user->pw_uid,
                                         .worker_gid = user->pw_gid,
                                         .runtime = host->kind,
                                         .first_host_id = config->first_host_id};
    text_copy(settings->worker_id, sizeof settings->worker_id, host->worker_id);
    text_copy(settings->runtime_path, sizeof settings->runtime_path, host->runtime);
    text_copy(settings->run_dir, sizeof settings->run_dir, config->run_dir);
    text_copy(settings->image, sizeof settings->image, image);
    text_copy(settings->layer_dir, sizeof settings->layer_dir, config->layer_dir);
    for (enum launch_purpose purpose = FOR_PIP; purpose < FOR_PROGRAM; purpose++) {
        AUTO_BUF hosts = {0};

        registry_hosts_file(config, purpose, &hosts);
        text_copy(settings->installer_hosts[purpose], LAUNCH_HOSTS_MAX_BYTES, buf_span(&hosts).data);
    }
    describe_ceilings(host, settings);
    host->launcher = located < 0 ? NULL : launcher_start(host->loop, settings, err);
    return host->launcher ? 0 : -1;
}

/* The systemd unit's folder for the file that says "ready" is root's, since the unit starts as root. */
static int hand_over_ready_folder(const struct passwd *user)
{
    AUTO_FREE char *file = getenv(READY_FILE_VARIABLE) ? mem_string(getenv(READY_FILE_VARIABLE)) : NULL;

    return file && span_ends(span_of(file), "/" WORKER_USER "/ready") ? chown(dirname(file), user->pw_uid, user->pw_gid)
                                                                      : 0;
}

/* Under Docker it keeps the group of Docker's socket. */
static int leave_root(const struct host *host, const struct passwd *user, struct error *err)
{
    struct stat socket;
    bool keeps_group = host->kind == RUNTIME_DOCKER && stat(host->config->docker_socket, &socket) == 0;

    if (hand_over_ready_folder(user) < 0 || chdir("/") < 0 || setgroups(keeps_group, &socket.st_gid) < 0 ||
        setgid(user->pw_gid) < 0 || setuid(user->pw_uid) < 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
        setenv("HOME", "/nonexistent", 1) < 0)
        return error_errno(err, "could not become " WORKER_USER);
    return 0;
}

struct first_image {
    struct host *host;
    struct error *err;
};

static void on_image(void *owner, const struct launch_reply *reply, const int *fds, const struct error *err)
{
    const struct first_image *first = owner;

    if (!err) {
        first->host->image = image_mounted(first->host->launcher, first->host->scratch, reply->image, first->err);
        return;
    }
    *first->err = *err;
    error_hint(first->err, IMAGE_HINT);
}

int host_open(struct host *host, const struct config *config, uv_loop_t *loop, struct error *err)
{
    struct first_image first = {host, err};
    const struct passwd *user;

    *host = (struct host){.config = config, .loop = loop};
    host->scratch = mem_printf("%s/" LAUNCH_SCRATCH, config->run_dir);
    host->layer_store = mem_printf("%s/" LAUNCH_LAYER_STORE, host->scratch);
    crypto_uuid(host->worker_id);
    if (prepare_process(config, err) < 0 || host_find_engine(host, err) < 0 ||
        (config->registry_ca_file &&
         file_read(config->registry_ca_file, CERTIFICATES_MAX_BYTES, &host->registry_certificates, err) < 0))
        return -1;
    user = process_system_user(WORKER_USER, err);
    if (!user || start_launcher(host, user, err) < 0 || leave_root(host, user, err) < 0 ||
        filter_compile(&host->filter, err) < 0)
        return -1;
    if (host->gvisor || host->kind == RUNTIME_DOCKER)
        error_set(&host->why_not_nested, "sandboxes nest only under crun and runc");
    if (config->template_memory_mb == 0)
        error_set(&host->why_not_forked, "template_memory_mb is 0");
    launcher_send(host->launcher, &(struct launch_request){.kind = LAUNCH_OPEN_IMAGE}, on_image, &first);
    while (launcher_is_busy(host->launcher))
        uv_run(loop, UV_RUN_ONCE);
    return host->image ? 0 : -1;
}

void host_close(struct host *host)
{
    uv_run(host->loop, UV_RUN_NOWAIT); /* what was closed last may still hold an image, and must tell the launcher */
    for (int64_t deadline = clock_ms() + CLOSE_TIMEOUT_MS;
         host->launcher && (host->sandboxes_alive + host->background_calls > 0 || launcher_is_busy(host->launcher)) &&
         clock_ms() < deadline;) {
        uv_run(host->loop, UV_RUN_NOWAIT);
        clock_sleep_ms(2);
    }
    image_release(&host->image);
    if (host->launcher)
        launcher_close(host->launcher);
    uv_run(host->loop, UV_RUN_NOWAIT);
    cgroup_free(&host->cgroup);
    buf_free(&host->filter);
    buf_free(&host->registry_certificates);
    mem_release(&host->runtime);
    mem_release(&host->description);
    mem_release(&host->scratch);
    mem_release(&host->layer_store);
}
