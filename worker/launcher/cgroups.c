#include "launcher/cgroups.h"

#include "common/clock.h"
#include "common/files.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <sys/xattr.h>
#include <unistd.h>

#define CPU_PERIOD_US 100000
#define DEADLINE_ATTRIBUTE "trusted.runmoat.deadline"
#define DESTROY_TIMEOUT_MS 5000
#define MOST_ADOPTION_ROUNDS 100
#define PINS_AT_ONCE 64
#define V1_LEAST_WEIGHT 2
#define V2_FULL_WEIGHT 100

int cgroup_folder_count(const struct cgroup *cgroup)
{
    return cgroup->unified ? 1 : CONTROLLERS;
}

int cgroup_make(const struct cgroup *cgroup, struct error *err)
{
    for (int i = 0; i < cgroup_folder_count(cgroup); i++)
        if (mkdir(cgroup->folders[i], 0755) < 0 && errno != EEXIST)
            return error_errno(err, "could not make the cgroup %s", cgroup->folders[i]);
    return 0;
}

int cgroup_write(const struct cgroup *cgroup, enum controller controller, const char *file, const char *value,
                 struct error *err)
{
    AUTO_FREE char *path = mem_printf("%s/%s", cgroup->folders[controller], file);
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CLOEXEC);

    if (fd < 0 || file_write_fd(fd, span_of(value)) < 0)
        return error_errno(err, "could not write \"%s\" to %s", value, path);
    return 0;
}

static int write_number(const struct cgroup *cgroup, enum controller controller, const char *file, int64_t value,
                        struct error *err)
{
    char text[24];

    snprintf(text, sizeof text, "%" PRId64, value);
    return cgroup_write(cgroup, controller, file, text, err);
}

int cgroup_open_entrance(const struct cgroup *cgroup, enum controller controller)
{
    /* On v1, moving only the calling thread spares the kernel a global lock that can take 10 ms. */
    AUTO_FREE char *path = mem_printf("%s/%s", cgroup->folders[controller], cgroup->unified ? "cgroup.procs" : "tasks");

    return open(path, O_WRONLY | O_CLOEXEC);
}

int cgroup_join(const struct cgroup *cgroup, struct error *err)
{
    for (int i = 0; i < cgroup_folder_count(cgroup); i++) {
        AUTO_CLOSE int entrance = cgroup_open_entrance(cgroup, i);

        if (entrance < 0 || write(entrance, "0", 1) < 0)
            return error_errno(err, "could not join the cgroup %s", cgroup->folders[i]);
    }
    return 0;
}

static int adopt_in(const struct cgroup *cgroup, const struct cgroup *from, enum controller controller,
                    struct error *err)
{
    /* A process may fork while it is being moved. */
    for (int round = 0; round < MOST_ADOPTION_ROUNDS; round++) {
        AUTO_BUF members = {0};
        struct span rest;

        if (cgroup_read(from, controller, "cgroup.procs", &members, err) < 0)
            return round > 0 && errno == ENOENT ? 0 : -1; /* systemd removes a scope that has emptied */
        if (members.length == 0)
            return 0;
        rest = buf_span(&members);
        for (struct span line; span_next_line(&rest, &line);) {
            AUTO_FREE char *pid = span_string(line);

            if (cgroup_write(cgroup, controller, "cgroup.procs", pid, err) < 0 && errno != ESRCH)
                return -1;
        }
    }
    return error_set(err, "could not empty %s", from->folders[controller]);
}

int cgroup_adopt(const struct cgroup *cgroup, const struct cgroup *from, struct error *err)
{
    for (int i = 0; i < cgroup_folder_count(cgroup); i++)
        if (adopt_in(cgroup, from, i, err) < 0)
            return -1;
    return 0;
}

/* Forbids swap. A kernel that does not account for swap cannot, which is acceptable only if the host has none. */
static int limit_swap(const struct cgroup *cgroup, int64_t memory_bytes, struct error *err)
{
    struct sysinfo host;

    if (write_number(cgroup, MEMORY, cgroup->unified ? "memory.swap.max" : "memory.memsw.limit_in_bytes",
                     cgroup->unified ? 0 : memory_bytes, err) == 0)
        return 0;
    if (errno == ENOENT && sysinfo(&host) == 0 && host.totalswap == 0)
        return 0;
    return error_hint(err, "Boot with swapaccount=1, or turn swap off.");
}

/* v1 counts sockets' buffers apart from the rest, and only once they have a limit. */
static int limit_sockets(const struct cgroup *cgroup, int64_t memory_bytes, struct error *err)
{
    if (cgroup->unified)
        return 0;
    return write_number(cgroup, MEMORY, "memory.kmem.tcp.limit_in_bytes", memory_bytes / CGROUP_SOCKET_SHARE, err);
}

static int limit_memory(const struct cgroup *cgroup, int64_t current_mb, int64_t wanted_mb, struct error *err)
{
    /* On v1 the limit of memory plus swap may at no moment be below that of memory. */
    bool swap_first = current_mb > 0 && wanted_mb > current_mb;
    int64_t bytes = wanted_mb << 20;

    if ((swap_first && limit_swap(cgroup, bytes, err) < 0) ||
        write_number(cgroup, MEMORY, cgroup->unified ? "memory.max" : "memory.limit_in_bytes", bytes, err) < 0 ||
        limit_sockets(cgroup, bytes, err) < 0)
        return -1;
    return swap_first ? 0 : limit_swap(cgroup, bytes, err);
}

static int limit_cpu(const struct cgroup *cgroup, int64_t millicores, struct error *err)
{
    int64_t quota_us = millicores * CPU_PERIOD_US / 1000;

    if (write_number(cgroup, CPU, cgroup->unified ? "cpu.max" : "cpu.cfs_quota_us", quota_us, err) == 0)
        return 0;
    /* v1 refuses a quota above that of a cgroup further up. With none of its own, it is held to that lower one. */
    if (cgroup->unified || errno != EINVAL || cgroup_lowest_millicores(cgroup, false) > millicores)
        return -1;
    return write_number(cgroup, CPU, "cpu.cfs_quota_us", -1, err);
}

int cgroup_set_weight(const struct cgroup *cgroup, uint32_t weight, struct error *err)
{
    if (cgroup->unified)
        return write_number(cgroup, CPU, "cpu.weight", MAX(1, weight * V2_FULL_WEIGHT / LAUNCH_FULL_WEIGHT), err);
    return write_number(cgroup, CPU, "cpu.shares", MAX(V1_LEAST_WEIGHT, weight), err);
}

int cgroup_limit(const struct cgroup *cgroup, struct cgroup_limits *current, struct cgroup_limits wanted,
                 struct error *err)
{
    if ((wanted.memory_mb != current->memory_mb &&
         limit_memory(cgroup, current->memory_mb, wanted.memory_mb, err) < 0) ||
        (wanted.cpu_millicores != current->cpu_millicores && limit_cpu(cgroup, wanted.cpu_millicores, err) < 0) ||
        (wanted.tasks != current->tasks && write_number(cgroup, PIDS, "pids.max", wanted.tasks, err) < 0))
        return -1;
    *current = wanted;
    return 0;
}

void cgroup_reset_peak(const struct cgroup *cgroup)
{
    struct error ignored;

    if (!cgroup->unified)
        cgroup_write(cgroup, MEMORY, "memory.max_usage_in_bytes", "0", &ignored);
}

void cgroup_label(const struct cgroup *cgroup, const char *run_id)
{
    setxattr(cgroup->folders[MEMORY], "trusted.runmoat.run", run_id, strlen(run_id), 0);
}

void cgroup_set_deadline(const struct cgroup *cgroup, int64_t deadline_ms)
{
    char text[24];

    setxattr(cgroup->folders[MEMORY], DEADLINE_ATTRIBUTE, text,
             (size_t)snprintf(text, sizeof text, "%" PRId64, deadline_ms), 0);
}

int64_t cgroup_deadline_ms(const struct cgroup *cgroup)
{
    char text[24] = "";

    return getxattr(cgroup->folders[MEMORY], DEADLINE_ATTRIBUTE, text, sizeof text - 1) > 0 ? strtoll(text, NULL, 10)
                                                                                            : -1;
}

/* Each pid has a newline on both sides. */
static void list_members(const struct cgroup *cgroup, struct buf *members)
{
    struct error ignored;

    buf_printf(members, "\n");
    cgroup_read(cgroup, MEMORY, "cgroup.procs", members, &ignored);
}

/* What is done to each process of a cgroup. pin returns a descriptor that stands for the process, or -1. */
struct visit {
    int (*pin)(long pid);
    void (*act)(int pin, long argument);
    long argument;
};

/*
 * A pid may have been reused since it was listed. So each is pinned, and is acted on only if the cgroup lists it after
 * that. /proc/PID/cgroup would not do: it names no cgroup once a process's first thread has exited.
 */
static void visit_some(const struct cgroup *cgroup, struct span *listed, struct visit visit)
{
    long pids[PINS_AT_ONCE];
    int pins[PINS_AT_ONCE], count = 0;
    AUTO_BUF members = {0};

    for (struct span line; count < PINS_AT_ONCE && span_next_line(listed, &line); count++) {
        pids[count] = line.length > 0 ? strtol(line.data, NULL, 10) : 0;
        pins[count] = visit.pin(pids[count]);
    }
    list_members(cgroup, &members);
    for (int i = 0; i < count; i++) {
        AUTO_FREE char *line = mem_printf("\n%ld\n", pids[i]);

        if (pins[i] >= 0 && strstr(members.data, line))
            visit.act(pins[i], visit.argument);
        mem_close(&pins[i]);
    }
}

static void visit_members(const struct cgroup *cgroup, struct visit visit)
{
    AUTO_BUF members = {0};

    list_members(cgroup, &members);
    for (struct span listed = buf_span(&members); listed.length > 1;)
        visit_some(cgroup, &listed, visit);
}

static int open_pidfd(long pid)
{
    return (int)syscall(SYS_pidfd_open, pid, 0);
}

static void send_signal(int pidfd, long number)
{
    syscall(SYS_pidfd_send_signal, pidfd, number, NULL, 0);
}

void cgroup_kill(const struct cgroup *cgroup)
{
    struct error ignored;

    /* This outruns any fork, but it can miss a process whose first thread has exited. */
    if (cgroup->unified)
        cgroup_write(cgroup, MEMORY, "cgroup.kill", "1", &ignored);
    visit_members(cgroup, (struct visit){open_pidfd, send_signal, SIGKILL});
}

static int open_oom_score(long pid)
{
    AUTO_FREE char *path = mem_printf("/proc/%ld/oom_score_adj", pid);

    return open(path, O_RDWR | O_CLOEXEC);
}

static void lower_score(int fd, long score)
{
    char text[24] = "";

    if (read(fd, text, sizeof text - 1) > 0 && strtol(text, NULL, 10) > score)
        dprintf(fd, "%ld", score);
}

void cgroup_lower_oom_score(const struct cgroup *cgroup, uint32_t score)
{
    visit_members(cgroup, (struct visit){open_oom_score, lower_score, score});
}

bool cgroup_remove(const struct cgroup *cgroup)
{
    /* The memory folder goes last: the reaper finds leftover cgroups by listing those. */
    for (int i = cgroup_folder_count(cgroup) - 1; i >= 0; i--)
        if (rmdir(cgroup->folders[i]) < 0 && errno != ENOENT)
            return false;
    return true;
}

bool cgroup_destroy(const struct cgroup *cgroup)
{
    for (int64_t deadline = clock_ms() + DESTROY_TIMEOUT_MS; !cgroup_remove(cgroup); clock_sleep_ms(5)) {
        if (clock_ms() > deadline)
            return false;
        cgroup_kill(cgroup);
    }
    return true;
}

void cgroup_list_launches(const struct cgroup *worker, struct strings *names)
{
    /* The memory folder is the first to be made and the last to be removed. */
    AUTO_STRINGS all = {0};
    struct error ignored;

    folder_list(worker->folders[MEMORY], &all, &ignored);
    for (size_t i = 0; i < all.count; i++)
        if (span_starts(span_of(all.items[i]), LAUNCH_CONTAINER_PREFIX) ||
            span_starts(span_of(all.items[i]), LAUNCH_SANDBOX_PREFIX) ||
            span_starts(span_of(all.items[i]), LAUNCH_TEMPLATE_PREFIX))
            strings_add(names, all.items[i]);
}
