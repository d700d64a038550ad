#include "launcher/runtime.h"

#include "common/files.h"
#include "launcher/bundle.h"
#include "launcher/cgroups.h"
#include "launcher/mounts.h"
#include "launcher/namespaces.h"
#include "runner/layout.h"

#include <fcntl.h>
#include <mntent.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

/* In the bundle, which only root can write to. A runtime writes it once the container has its own root. */
#define PID_FILE "pid"

/* What keeps each away from cgroups. */
static const char *const flags[] = {[RUNTIME_CRUN] = "--cgroup-manager=disabled",
                                    [RUNTIME_RUNC] = "--rootless=true",
                                    [RUNTIME_RUNSC] = "--ignore-cgroups"};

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

static int execute(const struct state *state, const struct launch *launch, const char *bundle, struct error *err)
{
    enum launch_runtime runtime = state->settings.runtime;
    /* crun keeps the compiled seccomp filter in its state folder, so that is shared. runsc leaves loose files there. */
    AUTO_FREE char *root = mem_printf("%s/state", runtime == RUNTIME_RUNSC ? bundle : state->scratch);
    AUTO_FREE char *pid_file = mem_printf("%s/" PID_FILE, bundle);
    const char *const command[] = {"--root", root,       "run",  "--detach",  "--pid-file",
                                   pid_file, "--bundle", bundle, launch->name};
    AUTO_STRINGS argv = {0};

    if (cgroup_join(&launch->cgroup, err) < 0 || (runtime == RUNTIME_RUNC && protect_cgroups(err) < 0))
        return -1;
    /* An installer's bundle asks for no network namespace, so this is all that keeps it from the host's. */
    if (launch->purpose < FOR_PROGRAM && setns(launch->network, CLONE_NEWNET) < 0)
        return error_errno(err, "could not enter its network namespace");
    /* A program raises its own score, but under gVisor the host's kernel does not hear of that. */
    if (runtime == RUNTIME_RUNSC && launch->purpose == FOR_PROGRAM)
        dprintf(open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC), "%d", LAUNCH_TOP_OOM_SCORE);
    closefrom(3);
    strings_add(&argv, state->settings.runtime_path);
    strings_add(&argv, flags[runtime]);
    if (runtime == RUNTIME_RUNSC)
        strings_add(&argv, launch->purpose < FOR_PROGRAM ? "--network=host" : "--network=none");
    for (size_t i = 0; i < COUNT(command); i++)
        strings_add(&argv, command[i]);
    execve(argv.items[0], argv.items, (char *const[]){NULL});
    return error_errno(err, "could not execute it");
}

static _Noreturn void become_runtime(const struct state *state, const struct launch *launch, const char *bundle,
                                     const int streams[3])
{
    struct error err;
    sigset_t none;

    for (int fd = 0; fd < 3; fd++)
        if (dup2(streams[fd], fd) < 0)
            _exit(127);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    setsid();
    execute(state, launch, bundle, &err);
    dprintf(2, "%s", err.message);
    _exit(127);
}

/* A spawner takes its orders from the launcher, so the worker's end of its stdin is a pipe that leads nowhere. */
static int spawn(const struct state *state, struct launch *launch, const char *bundle, int ends[3], struct error *err)
{
    int in[2] = {-1, -1}, out[2] = {-1, -1}, errors[2] = {-1, -1}, orders[2] = {-1, -1};
    pid_t pid = -1;

    if (pipe2(in, O_CLOEXEC) == 0 && pipe2(out, O_CLOEXEC) == 0 && pipe2(errors, O_CLOEXEC | O_NONBLOCK) == 0 &&
        (launch->purpose != FOR_SPAWNER || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, orders) == 0))
        pid = fork();
    if (pid == 0)
        become_runtime(state, launch, bundle, (int[]){orders[0] >= 0 ? orders[0] : in[0], out[1], errors[1]});
    if (pid < 0)
        error_errno(err, "could not start a process");
    launch->orders = orders[1];
    ends[0] = in[1];
    ends[1] = out[0];
    ends[2] = errors[0];
    for (int i = 0; pid < 0 && i < 3; i++)
        mem_close(&ends[i]);
    mem_close(&orders[0]);
    mem_close(&in[0]);
    mem_close(&out[1]);
    mem_close(&errors[1]);
    return pid < 0 ? -1 : 0;
}

int runtime_start(const struct state *state, struct launch *launch, const struct launch_request *request, int ends[3],
                  struct error *err)
{
    AUTO_FREE char *bundle = mem_printf("%s/%s", state->scratch, launch->name);

    if (mkdir(bundle, 0711) < 0)
        return error_errno(err, "could not make %s", bundle);
    for (uint32_t place = 0; place < LAYER_MOUNTS; place++) {
        AUTO_FREE char *layer = mem_printf(BUNDLE_LAYER_FORMAT, bundle, place);

        if (layout_has_layer(request->layers, place) &&
            mounts_bind_layer(state, request->layer_keys[place], layer, err) < 0)
            return -1;
    }
    if (namespaces_make(state, launch, err) < 0 || bundle_write(state, launch, request, bundle, err) < 0)
        return -1;
    return spawn(state, launch, bundle, ends, err);
}

int runtime_add_layers(const struct state *state, const struct launch *launch, const struct launch_request *request,
                       struct error *err)
{
    AUTO_FREE char *pid_file = mem_printf("%s/%s/" PID_FILE, state->scratch, launch->name);
    AUTO_FREE char *text = file_read_line(pid_file, err);
    char *end = NULL;
    long pid = text ? strtol(text, &end, 10) : 0;

    if (pid <= 0 || pid > INT_MAX || *end)
        return error_set(err, "it is not running");
    for (uint32_t place = 0; place < LAYER_MOUNTS; place++) {
        AUTO_CLOSE int layer = -1;

        if (layout_has_layer(request->layers, place) &&
            ((layer = mounts_clone_layer(state, request->layer_keys[place], err)) < 0 ||
             namespaces_mount_inside(launch, (pid_t)pid, layer, layout_layer_path(place), err) < 0))
            return -1;
    }
    return 0;
}

void runtime_clean_up(const struct state *state, const struct launch *launch)
{
    AUTO_FREE char *own_state = mem_printf("%s/state/%s", state->scratch, launch->name);
    AUTO_FREE char *bundle = mem_printf("%s/%s", state->scratch, launch->name);

    for (uint32_t place = 0; place < LAYER_MOUNTS; place++) {
        AUTO_FREE char *layer = mem_printf(BUNDLE_LAYER_FORMAT, bundle, place);

        umount2(layer, MNT_DETACH | UMOUNT_NOFOLLOW);
    }
    folder_remove(own_state);
    folder_remove(bundle);
}
