#include "launcher/setup.h"

#include "common/files.h"
#include "launcher/cgroups.h"
#include "launcher/mounts.h"
#include "launcher/reaper.h"
#include "runner/layout.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define MOST_WORKERS 256
#define SELF_LEAF "runmoat.self"
#define DELEGATE_HINT                                                                                                  \
    "Start the worker alone in a cgroup that has the memory, cpu and pids controllers. Under systemd, set "            \
    "Delegate=yes, TasksMax=infinity and KillMode=mixed in its service."

/*
 * Containers inherit the process's limits. A process group of its own keeps a terminal's Ctrl-C for the worker. If it
 * is stopped when the worker exits, it is continued, so that it cleans up; only the same session may send root that
 * signal.
 */
static int prepare_process(const struct state *state, struct error *err)
{
    struct rlimit stack = {USUAL_STACK_MB << 20, RLIM_INFINITY};

    if (strpbrk(state->scratch, "\"\\\n\t"))
        return error_set(err, "run_dir may not have a quotation mark, a backslash or a control character");
    umask(022);
    if (setrlimit(RLIMIT_STACK, &stack) < 0) {
        error_errno(err, "could not lift the hard limit on the stack");
        return error_hint(err, "Start the worker with \"ulimit -Hs unlimited\", or LimitSTACK=infinity.");
    }
    if (setrlimit(RLIMIT_CORE, &(struct rlimit){0}) < 0 || setpgid(0, 0) < 0 || prctl(PR_SET_PDEATHSIG, SIGCONT) < 0 ||
        chdir("/") < 0 || prctl(PR_SET_CHILD_SUBREAPER, 1) < 0)
        return error_errno(err, "could not prepare the launcher");
    return 0;
}

static int enable_controllers(const struct cgroup *cgroup, struct error *err)
{
    return cgroup_write(cgroup, PIDS, "cgroup.subtree_control", "+memory +cpu +pids", err);
}

/* On v2 a cgroup that holds a process cannot pass controllers down, so the two move to a leaf if they must. */
static int take_delegation(struct state *state, struct error *err)
{
    AUTO_FREE char *worker = mem_printf("%d", getppid());
    AUTO_BUF available = {0};
    struct cgroup leaf;

    cgroup_read(&state->started_in, PIDS, "cgroup.controllers", &available, err);
    for (int i = 0; i < CONTROLLERS; i++) {
        AUTO_FREE char *padded =
            mem_printf(" %.*s ", (int)strcspn(buf_span(&available).data, "\n"), buf_span(&available).data);
        AUTO_FREE char *name = mem_printf(" %s ", cgroup_controllers[i]);

        if (i != CPU_USAGE && !strstr(padded, name))
            return error_set(err, "the cgroup controller \"%s\" is not delegated", cgroup_controllers[i]);
    }
    if (enable_controllers(&state->started_in, err) == 0)
        return 0;
    cgroup_name(&leaf, &state->started_in, SELF_LEAF);
    state->left_parent = cgroup_make(&leaf, err) == 0 && cgroup_join(&leaf, err) == 0 &&
                         cgroup_write(&leaf, PIDS, "cgroup.procs", worker, err) == 0;
    cgroup_free(&leaf);
    return state->left_parent ? enable_controllers(&state->started_in, err) : -1;
}

/* The worker's cgroup is beneath the one that it was started in. Whatever is admitted, it bounds all launches together.
 */
static int make_cgroup(struct state *state, struct error *err)
{
    AUTO_FREE char *name = mem_printf(CGROUP_WORKER_PREFIX "%s", state->settings.worker_id);
    struct cgroup_limits none = {0}, total = {.memory_mb = state->settings.memory_total_mb};

    if (cgroup_locate(getpid(), &state->started_in, err) < 0)
        return -1;
    if (state->started_in.unified && take_delegation(state, err) < 0)
        return error_hint(err, DELEGATE_HINT);
    cgroup_name(&state->own, &state->started_in, name);
    state->record_lock = reaper_make_record(state->record, &state->own, err);
    if (state->record_lock < 0)
        return -1;
    if (cgroup_make(&state->own, err) < 0)
        return error_hint(err, "The cgroup file systems must be mounted for writing.");
    if (state->own.unified && enable_controllers(&state->own, err) < 0)
        return -1;
    return cgroup_limit(&state->own, &none, total, err);
}

/* Id N is reserved by locking byte N of a file, so workers never overlap even if their first_host_id differs. */
static int reserve_ids(struct state *state, struct error *err)
{
    AUTO_FREE char *path = mem_printf("%s/host-ids.lock", state->settings.run_dir);

    state->id_lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    for (int64_t block = 0; state->id_lock >= 0 && block < MOST_WORKERS; block++) {
        struct flock range = {
            .l_type = F_WRLCK, .l_start = state->settings.first_host_id + block * HOST_IDS, .l_len = HOST_IDS};

        if (fcntl(state->id_lock, F_OFD_SETLK, &range) == 0) {
            state->first_id = (uid_t)range.l_start;
            return 0;
        }
    }
    return error_errno(err, "could not reserve host user ids in %s", path);
}

int setup_open(struct state *state, struct error *err)
{
    AUTO_FREE char *decoy = NULL;

    state->scratch = mem_printf("%s/" LAUNCH_SCRATCH, state->settings.run_dir);
    state->record = mem_printf("%s/" LAUNCH_RECORDS "/%s", state->settings.run_dir, state->settings.worker_id);
    decoy = mem_printf("%s/" LAUNCH_DECOY, state->record);
    if (prepare_process(state, err) < 0 || make_cgroup(state, err) < 0 || mounts_prepare(state, err) < 0 ||
        reserve_ids(state, err) < 0)
        return -1;
    return file_replace(decoy, span_of("a decoy for the canary; any user of the host may read it\n"), 0644, (uid_t)-1,
                        err);
}

void setup_close(struct state *state)
{
    struct error ignored;
    struct cgroup leaf;

    /* A record that stays has the reaper try again. */
    if (state->record_lock >= 0 && reaper_empty(&state->own, &ignored) == 0)
        folder_remove(state->record);
    if (!state->left_parent)
        return;
    cgroup_name(&leaf, &state->started_in, SELF_LEAF);
    cgroup_write(&state->started_in, PIDS, "cgroup.subtree_control", "-memory -cpu -pids", &ignored);
    cgroup_adopt(&state->started_in, &leaf, &ignored);
    cgroup_remove(&leaf);
    cgroup_free(&leaf);
}
