/* The "oci" engine: crun, runc or runsc, started inside the container's cgroup and told to leave cgroups alone. */
#include "common/files.h"
#include "common/process.h"
#include "common/text.h"
#include "executor/engine/bundle.h"

#include <fcntl.h>
#include <mntent.h>
#include <net/if.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/syscall.h>
#include <unistd.h>

#define INSTALL_HINT "Install it (apt-get install %s), or set \"runtime\" to the path of crun, runc or runsc."

struct oci_runtime {
    const char *name;
    const char *flag; /* the one that keeps it away from cgroups */
};

static const struct oci_runtime runtimes[] = {
    {"crun", "--cgroup-manager=disabled"}, {"runc", "--rootless=true"}, {"runsc", "--ignore-cgroups"}};
static const struct oci_runtime *const runc = &runtimes[1], *const runsc = &runtimes[2];

/* Waits for the runtime, which exits once the container has started. */
struct watch {
    uv_poll_t poll;
    struct launch *launch;
    int pidfd;
};

static int identify(struct host *host, struct error *err)
{
    AUTO_BUF output = {0};

    if (process_run(ARGV(host->runtime, "--version"), NULL, (struct span){0}, &output, err) < 0)
        return error_wrap(err, "the container runtime is broken");
    for (size_t i = 0; i < COUNT(runtimes); i++) {
        AUTO_FREE char *start = mem_printf("%s version ", runtimes[i].name);
        const char *version;

        if (!span_starts(buf_span(&output), start))
            continue;
        version = output.data + strlen(start);
        host->oci = &runtimes[i];
        host->gvisor = host->oci == runsc;
        host->description = mem_printf("oci/%s %.*s", runtimes[i].name, (int)strcspn(version, "\n"), version);
        return 0;
    }
    return error_set(err, "the container runtime %s is not crun, runc or runsc", host->runtime);
}

static int find(struct host *host, struct error *err)
{
    const char *name = host->config->runtime ? host->config->runtime : "crun", *package = "crun";

    for (size_t i = 0; i < COUNT(runtimes); i++)
        if (span_ends(span_of(name), runtimes[i].name))
            package = runtimes[i].name;
    host->runtime = process_find(name);
    if (!host->runtime)
        error_set(err, "the container runtime \"%s\" is not installed", name);
    return host->runtime && identify(host, err) == 0 ? 0 : error_hint(err, INSTALL_HINT, package);
}

/*
 * runc has no flag for leaving cgroups alone, but in rootless mode it skips those that it cannot write to. So it is
 * started in a mount namespace where they are all read-only.
 */
static int protect_cgroups(struct error *err)
{
    FILE *table = unshare(CLONE_NEWNS) == 0 ? setmntent("/proc/self/mounts", "re") : NULL;
    AUTO_STRINGS points = {0};

    if (!table)
        return error_errno(err, "could not make a mount namespace");
    for (const struct mntent *entry; (entry = getmntent(table));)
        if (span_starts(span_of(entry->mnt_type), "cgroup"))
            strings_add(&points, entry->mnt_dir);
    endmntent(table);
    for (size_t i = 0; i < points.count; i++)
        if (mount(NULL, points.items[i], NULL, MS_BIND | MS_REMOUNT | MS_RDONLY, NULL) < 0)
            return error_errno(err, "could not make %s read-only", points.items[i]);
    return 0;
}

/* The worker cannot listen in gVisor's own network, so an installer gets the kernel's, with only a loopback. */
static int enter_empty_network(struct error *err)
{
    struct ifreq loopback = {.ifr_name = "lo", .ifr_flags = IFF_UP};
    AUTO_CLOSE int fd = unshare(CLONE_NEWNET) == 0 ? socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0) : -1;

    return fd < 0 || ioctl(fd, SIOCSIFFLAGS, &loopback) < 0 ? error_errno(err, "could not make a network namespace")
                                                            : 0;
}

static void execute(const struct launch *launch, const char *bundle, bool installer, struct error *err)
{
    const struct host *host = launch->host;
    /* crun keeps the compiled seccomp filter in its state folder, so that is shared. runsc leaves loose files there. */
    AUTO_FREE char *state = mem_printf("%s/state", host->gvisor ? bundle : host->scratch);
    AUTO_FREE char *pid_file = mem_printf("%s/pid", bundle);
    AUTO_STRINGS argv = {0};

    if ((host->oci == runc && protect_cgroups(err) < 0) || (host->gvisor && installer && enter_empty_network(err) < 0))
        return;
    strings_add(&argv, host->runtime);
    strings_add(&argv, host->oci->flag);
    if (host->gvisor)
        strings_add(&argv, installer ? "--network=host" : "--network=none");
    for (const char *const *word =
             ARGV("--root", state, "run", "--detach", "--pid-file", pid_file, "--bundle", bundle, launch->name);
         *word; word++)
        strings_add(&argv, *word);
    execve(host->runtime, argv.items, (char *const[]){NULL});
    error_errno(err, "could not execute it");
}

/* The runtime starts inside the cgroup, so nothing of the container is ever outside it. */
static _Noreturn void become_runtime(const struct launch *launch, const char *bundle, bool installer,
                                     const int streams[3])
{
    struct error err;

    for (int fd = 0; fd < 3; fd++)
        if (dup2(streams[fd], fd) < 0)
            _exit(127);
    process_clean_slate(3);
    setsid();
    if (cgroup_join(&launch->cgroup, &err) == 0)
        execute(launch, bundle, installer, &err);
    dprintf(2, "%s", err.message);
    _exit(127);
}

static pid_t spawn(struct launch *launch, const char *bundle, bool installer)
{
    int in[2] = {-1, -1}, out[2] = {-1, -1}, runtime_stderr[2] = {-1, -1};
    pid_t pid = -1;

    if (pipe2(in, O_CLOEXEC) == 0 && pipe2(out, O_CLOEXEC) == 0 && pipe2(runtime_stderr, O_CLOEXEC | O_NONBLOCK) == 0)
        pid = fork();
    if (pid == 0)
        become_runtime(launch, bundle, installer, (int[]){in[0], out[1], runtime_stderr[1]});
    mem_close(&in[0]);
    mem_close(&out[1]);
    mem_close(&runtime_stderr[1]);
    launch->to_runner = in[1];
    launch->from_runner = out[0];
    launch->runtime_stderr = runtime_stderr[0];
    return pid;
}

static void free_watch(uv_handle_t *handle)
{
    struct watch *watch = (struct watch *)handle;

    mem_close(&watch->pidfd);
    free(watch);
}

static void on_runtime_exit(uv_poll_t *poll, int status, int events)
{
    struct launch *launch = ((struct watch *)poll)->launch;
    AUTO_FREE char *path = mem_printf("%s/%s/pid", launch->host->scratch, launch->name);
    struct error err;
    AUTO_FREE char *text = file_read_line(path, &err);
    int64_t pid = 0;

    uv_close((uv_handle_t *)poll, free_watch);
    if (text && text_number(text, 2, INT32_MAX, &pid))
        launch->pid = (pid_t)pid;
    else
        error_set(&err, "the runtime exited");
    launch->started(launch, launch->pid ? NULL : &err);
}

static int start(struct launch *launch, const struct container_spec *spec, struct error *err)
{
    AUTO_FREE char *bundle = mem_printf("%s/%s", launch->host->scratch, launch->name);
    struct watch *watch;
    int pidfd;
    pid_t pid;

    if (bundle_write(bundle, launch, spec, err) < 0)
        return -1;
    pid = spawn(launch, bundle, spec->installer_hosts != NULL);
    pidfd = pid < 0 ? -1 : (int)syscall(SYS_pidfd_open, pid, 0);
    if (pidfd < 0)
        return error_errno(err, "could not start a process");
    watch = mem_zeroed(sizeof *watch);
    *watch = (struct watch){.launch = launch, .pidfd = pidfd};
    uv_poll_init(launch->host->loop, &watch->poll, pidfd);
    uv_poll_start(&watch->poll, UV_READABLE, on_runtime_exit);
    return 0;
}

/* With no cgroups of its own, this is all that the runtime's "delete" would do, and it costs no process. */
static void remove_container(struct launch *launch)
{
    const struct host *host = launch->host;
    AUTO_FREE char *state = mem_printf("%s/state/%s", host->scratch, launch->name);
    AUTO_FREE char *bundle = mem_printf("%s/%s", host->scratch, launch->name);

    folder_remove(state);
    folder_remove(bundle);
    launch->removed(launch);
}

const struct engine engine_oci = {.name = "oci", .find = find, .start = start, .remove = remove_container};
