#include "engine/host.h"

#include "base/clock.h"
#include "base/files.h"
#include "engine/container.h"
#include "engine/oci.h"

#include <errno.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define PROBE_TIMEOUT_MS 60000
#define CLOSE_TIMEOUT_MS 10000

static void reap(uv_signal_t *handle, int number)
{
    while (waitpid(-1, NULL, WNOHANG) > 0)
        continue;
}

/* Containers inherit the process's limits, and can only lower them. */
static int prepare_process(const struct config *config, struct error *err)
{
    rlim_t needed =
        (rlim_t)(config->ceilings.open_files > 8 * config->slots ? config->ceilings.open_files : 8 * config->slots);
    struct rlimit files, stack;

    if (geteuid() != 0) {
        error_set(err, "running containers needs root");
        return error_hint(err, "Use sudo, or \"runmoat up\" for the local stack.");
    }
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max = files.rlim_max > needed ? files.rlim_max : needed;
    if (setrlimit(RLIMIT_NOFILE, &files) < 0) {
        error_errno(err, "could not raise the limit of open files to %llu", (unsigned long long)needed);
        return error_hint(err, "Raise LimitNOFILE or \"ulimit -Hn\", or lower ceiling_open_files and slots.");
    }
    getrlimit(RLIMIT_STACK, &stack);
    stack.rlim_cur = stack.rlim_max < (8 << 20) ? stack.rlim_max : (8 << 20);
    umask(022);
    signal(SIGPIPE, SIG_IGN);
    if (setrlimit(RLIMIT_STACK, &stack) < 0 || prctl(PR_SET_CHILD_SUBREAPER, 1) < 0)
        return error_errno(err, "could not prepare the process");
    return 0;
}

static int bind_read_only(const struct host *host, const char *source, const char *name)
{
    AUTO_FREE char *target = mem_printf("%s/%s", host->scratch, name);

    if (mkdir(target, 0755) < 0 || mount(source, target, NULL, MS_BIND, NULL) < 0)
        return -1;
    return mount(NULL, target, NULL, MS_BIND | MS_REMOUNT | MS_RDONLY | MS_NOSUID | MS_NODEV, NULL);
}

/* Nothing mounted here outlives the process, and containers reach the image whatever its folder's permissions. */
static int prepare_mounts(struct host *host, struct error *err)
{
    AUTO_FREE char *installer = mem_printf("%s/installer", host->image.folder);

    if (folder_make(host->scratch, 0755, err) < 0 || folder_make(host->config->layer_dir, 0711, err) < 0)
        return -1;
    if (unshare(CLONE_NEWNS) < 0 || mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) < 0 ||
        mount("runmoat", host->scratch, "tmpfs", MS_NOSUID | MS_NODEV, "mode=711") < 0 ||
        bind_read_only(host, host->image.rootfs, "rootfs") < 0 || bind_read_only(host, installer, "installer") < 0 ||
        bind_read_only(host, host->config->layer_dir, "layers") < 0) {
        error_errno(err, "could not set up a mount namespace in %s", host->scratch);
        return error_hint(err, "The worker needs CAP_SYS_ADMIN; inside a container, that means a privileged one.");
    }
    /* crun refuses a host that has both versions of cgroups, even when told to leave them alone. */
    if (!host->cgroups.own.unified)
        umount2("/sys/fs/cgroup/unified", MNT_DETACH);
    return 0;
}

/* The deadline's timer only wakes the loop. */
static void wake(uv_timer_t *timer)
{
}

static void free_timer(uv_handle_t *timer)
{
    mem_release(&timer);
}

static void run_until(struct host *host, bool (*done)(const void *), const void *subject, uint64_t timeout_ms)
{
    uv_timer_t *timer = mem_zeroed(sizeof *timer);

    uv_timer_init(host->loop, timer);
    uv_timer_start(timer, wake, 20, 20);
    for (int64_t deadline = clock_ms() + (int64_t)timeout_ms; !done(subject) && clock_ms() < deadline;)
        uv_run(host->loop, UV_RUN_ONCE);
    uv_close((uv_handle_t *)timer, free_timer);
}

struct probe {
    bool answered, ready;
    struct error *err;
};

static void on_probe_ready(void *owner)
{
    struct probe *probe = owner;

    probe->answered = probe->ready = true;
}

static void on_probe_ended(void *owner, const struct error *why)
{
    struct probe *probe = owner;

    probe->answered = true;
    *probe->err = *why;
}

static bool has_answered(const void *probe)
{
    return ((const struct probe *)probe)->answered;
}

static int probe_container(struct host *host, struct error *err)
{
    static const struct container_events events = {.ready = on_probe_ready, .ended = on_probe_ended};
    struct container_spec spec = {.limits = limits_under(limits_standard(), &host->config->ceilings)};
    struct container *container = container_start(host, &spec, err);
    struct probe probe = {.err = err};

    if (!container)
        return -1;
    error_set(err, "the container did not start in time");
    container_listen(container, &events, &probe);
    run_until(host, has_answered, &probe, PROBE_TIMEOUT_MS);
    if (probe.ready &&
        (cgroup_oom_kills(container_cgroup(container)) < 0 || cgroup_cpu_us(container_cgroup(container)) < 0)) {
        probe.ready = false;
        error_set(err, "the kernel does not count a cgroup's CPU time and out-of-memory kills");
    }
    container_destroy(container);
    if (probe.ready)
        return 0;
    return error_hint(err, "Containers need Linux 5.10 or later with user namespaces (sysctl user.max_user_namespaces "
                           "above 0) and seccomp, and an image built from the same sources: \"make image\".");
}

int host_open(struct host *host, const struct config *config, uv_loop_t *loop, struct error *err)
{
    *host = (struct host){.config = config, .loop = loop, .cgroups.lock = -1, .ids.lock = -1};
    host->scratch = mem_printf("%s/private", config->run_dir);
    crypto_uuid(host->worker_id);
    if (prepare_process(config, err) < 0 || oci_find_runtime(host, err) < 0 ||
        image_open(&host->image, config, err) < 0 || cgroup_tree_open(&host->cgroups, host->worker_id, err) < 0 ||
        prepare_mounts(host, err) < 0 || host_ids_open(&host->ids, config, err) < 0)
        return -1;
    uv_signal_init(loop, &host->child_exits);
    uv_signal_start(&host->child_exits, reap, SIGCHLD);
    return probe_container(host, err);
}

static bool is_empty(const void *host)
{
    return ((const struct host *)host)->containers_alive == 0;
}

void host_close(struct host *host)
{
    run_until(host, is_empty, host, CLOSE_TIMEOUT_MS);
    cgroup_tree_close(&host->cgroups);
    reap(NULL, SIGCHLD);
    if (host->child_exits.loop)
        uv_close((uv_handle_t *)&host->child_exits, NULL);
    uv_run(host->loop, UV_RUN_NOWAIT);
    mem_close(&host->ids.lock);
    image_close(&host->image);
    mem_release(&host->runtime);
    mem_release(&host->engine);
    mem_release(&host->scratch);
}
