#include "executor/engine/host_setup.h"

#include "common/clock.h"
#include "common/files.h"
#include "executor/engine/engine.h"
#include "executor/engine/filter.h"

#include <errno.h>
#include <sched.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define CLOSE_TIMEOUT_MS 90000
#define DESCRIPTORS_PER_SLOT 8

static void collect_children(uv_signal_t *handle, int number)
{
    while (waitpid(-1, NULL, WNOHANG) > 0)
        continue;
}

/* Containers inherit the process's limits, and can only lower them. */
static int prepare_process(const struct config *config, struct error *err)
{
    rlim_t needed = (rlim_t)MAX(config->ceilings.open_files, DESCRIPTORS_PER_SLOT * config->slots);
    struct rlimit files, stack;

    if (geteuid() != 0) {
        error_set(err, "running containers needs root");
        return error_hint(err, "Use sudo, or \"runmoat up\" for the local stack.");
    }
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max = MAX(files.rlim_max, needed);
    if (setrlimit(RLIMIT_NOFILE, &files) < 0) {
        error_errno(err, "could not raise the limit of open files to %llu", (unsigned long long)needed);
        return error_hint(err, "Raise LimitNOFILE or \"ulimit -Hn\", or lower ceiling_open_files and slots.");
    }
    getrlimit(RLIMIT_STACK, &stack);
    stack.rlim_cur = MIN(stack.rlim_max, STACK_BYTES);
    umask(022);
    signal(SIGPIPE, SIG_IGN);
    if (setrlimit(RLIMIT_STACK, &stack) < 0 || prctl(PR_SET_CHILD_SUBREAPER, 1) < 0)
        return error_errno(err, "could not prepare the process");
    return 0;
}

/*
 * To keep containers from overwriting its binary, a runtime copies itself and starts again, each time it is run. It
 * skips that cost if the binary is on a read-only mount.
 */
static int bind_read_only(const char *program)
{
    if (mount(program, program, NULL, MS_BIND, NULL) < 0)
        return -1;
    return mount(NULL, program, NULL, MS_BIND | MS_REMOUNT | MS_RDONLY, NULL);
}

/* Nothing mounted here outlives the process. */
static int prepare_mounts(struct host *host, struct error *err)
{
    AUTO_FREE char *layers = mem_printf("%s/layers", host->scratch);

    if (folder_make(host->scratch, 0755, err) < 0 || folder_make(host->config->layer_dir, 0711, err) < 0)
        return -1;
    if (unshare(CLONE_NEWNS) < 0 || mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) < 0 ||
        mount("runmoat", host->scratch, "tmpfs", MS_NOSUID | MS_NODEV, "mode=711") < 0 ||
        image_bind_read_only(host->config->layer_dir, layers, host->gvisor) < 0) {
        error_errno(err, "could not set up a mount namespace in %s", host->scratch);
        return error_hint(err, "The worker needs CAP_SYS_ADMIN; inside a container, that means a privileged one.");
    }
    if (host->engine == &engine_oci && !host->gvisor && bind_read_only(host->runtime) < 0)
        return error_errno(err, "could not make %s read-only", host->runtime);
    /* crun refuses a host that has both versions of cgroups, even when told to leave them alone. */
    if (!host->cgroups.own.unified)
        umount2("/sys/fs/cgroup/unified", MNT_DETACH);
    return 0;
}

/* Whatever is admitted, containers together cannot take the host's memory. */
static int limit_all(const struct host *host, struct error *err)
{
    struct cgroup_limits none = {0};

    return cgroup_limit(&host->cgroups.own, &none, (struct cgroup_limits){.memory_mb = host->config->memory_total_mb},
                        err);
}

int host_find_engine(struct host *host, struct error *err)
{
    static const struct engine *const engines[] = {&engine_oci, &engine_docker, NULL};

    for (size_t i = 0; engines[i]; i++)
        if (strcmp(engines[i]->name, host->config->engine) == 0) {
            host->engine = engines[i];
            return host->engine->find(host, err);
        }
    error_set(err, "unknown engine \"%.40s\"", host->config->engine);
    return error_hint(err, "Set \"engine\" to oci or docker.");
}

int host_open(struct host *host, const struct config *config, uv_loop_t *loop, struct error *err)
{
    *host = (struct host){.config = config, .loop = loop, .record.lock = -1, .ids.lock = -1};
    host->scratch = mem_printf("%s/private", config->run_dir);
    crypto_uuid(host->worker_id);
    if (prepare_process(config, err) < 0 || host_find_engine(host, err) < 0 ||
        ((host->gvisor || host->engine == &engine_docker) && filter_compile(&host->filter, err) < 0) ||
        cgroup_tree_open(&host->cgroups, host->worker_id, err) < 0 ||
        record_make(&host->record, config, host->worker_id, &host->cgroups.own, err) < 0 ||
        cgroup_tree_make(&host->cgroups, err) < 0 || limit_all(host, err) < 0 || prepare_mounts(host, err) < 0 ||
        host_ids_open(&host->ids, config, err) < 0)
        return -1;
    uv_signal_init(loop, &host->child_exits);
    uv_signal_start(&host->child_exits, collect_children, SIGCHLD);
    host->image = image_mount(config, host->scratch, host->gvisor, err);
    return host->image ? 0 : -1;
}

void host_close(struct host *host)
{
    for (int64_t deadline = clock_ms() + CLOSE_TIMEOUT_MS; host->containers_alive > 0 && clock_ms() < deadline;) {
        uv_run(host->loop, UV_RUN_NOWAIT);
        clock_sleep_ms(2);
    }
    cgroup_tree_close(&host->cgroups);
    collect_children(NULL, SIGCHLD);
    if (host->child_exits.loop)
        uv_close((uv_handle_t *)&host->child_exits, NULL);
    uv_run(host->loop, UV_RUN_NOWAIT);
    mem_close(&host->ids.lock);
    record_close(&host->record, host->containers_alive == 0);
    image_release(&host->image);
    buf_free(&host->filter);
    mem_release(&host->runtime);
    mem_release(&host->description);
    mem_release(&host->scratch);
}
