#include "executor/engine/cgroup.h"

#include "common/clock.h"
#include "common/files.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <sys/xattr.h>
#include <unistd.h>

#define CPU_PERIOD_US 100000
#define DEADLINE_ATTRIBUTE "trusted.runmoat.deadline"
/* On v1 the allocation that met the limit is not in the peak, so a peak this close to the limit has reached it. */
#define LARGEST_CHARGE_BYTES (4 << 20)
#define DESTROY_TIMEOUT_MS 5000
#define MOST_ADOPTION_ROUNDS 100

void cgroup_name(struct cgroup *out, const struct cgroup *parent, const char *name)
{
    out->unified = parent->unified;
    for (int i = 0; i < CONTROLLERS; i++)
        out->folders[i] = mem_printf("%s/%s", parent->folders[i], name);
}

static int distinct_folders(const struct cgroup *cgroup)
{
    return cgroup->unified ? 1 : CONTROLLERS;
}

int cgroup_make(struct cgroup *out, const struct cgroup *parent, const char *name, struct error *err)
{
    cgroup_name(out, parent, name);
    for (int i = 0; i < distinct_folders(out); i++)
        if (mkdir(out->folders[i], 0755) < 0 && errno != EEXIST)
            return error_errno(err, "could not make the cgroup %s", out->folders[i]);
    return 0;
}

void cgroup_free(struct cgroup *cgroup)
{
    for (int i = 0; i < CONTROLLERS; i++)
        mem_release(&cgroup->folders[i]);
}

int cgroup_read(const struct cgroup *cgroup, enum controller controller, const char *file, struct buf *out,
                struct error *err)
{
    AUTO_FREE char *path = mem_printf("%s/%s", cgroup->folders[controller], file);

    return file_read(path, 16 << 20, out, err);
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

/* The number after key, which is "" for a file that holds one number. */
static int64_t read_number(const struct cgroup *cgroup, enum controller controller, const char *file, const char *key)
{
    AUTO_BUF text = {0};
    struct error ignored;
    const char *found = cgroup_read(cgroup, controller, file, &text, &ignored) < 0 ? NULL : strstr(text.data, key);

    return found ? strtoll(found + strlen(key), NULL, 10) : -1;
}

int cgroup_join(const struct cgroup *cgroup, struct error *err)
{
    /* On v1, moving only the calling thread spares the kernel a global lock that can take 10 ms. */
    for (int i = 0; i < distinct_folders(cgroup); i++)
        if (cgroup_write(cgroup, i, cgroup->unified ? "cgroup.procs" : "tasks", "0", err) < 0)
            return -1;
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
    for (int i = 0; i < distinct_folders(cgroup); i++)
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

static int limit_memory(const struct cgroup *cgroup, int64_t current_mb, int64_t wanted_mb, struct error *err)
{
    /* On v1 the limit of memory plus swap may at no moment be below that of memory. */
    bool swap_first = current_mb > 0 && wanted_mb > current_mb;
    int64_t bytes = wanted_mb << 20;

    if ((swap_first && limit_swap(cgroup, bytes, err) < 0) ||
        write_number(cgroup, MEMORY, cgroup->unified ? "memory.max" : "memory.limit_in_bytes", bytes, err) < 0)
        return -1;
    return swap_first ? 0 : limit_swap(cgroup, bytes, err);
}

static int limit_cpu(const struct cgroup *cgroup, int64_t millicores, struct error *err)
{
    int64_t quota_us = millicores * CPU_PERIOD_US / 1000;

    return write_number(cgroup, CPU, cgroup->unified ? "cpu.max" : "cpu.cfs_quota_us", quota_us, err);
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

int64_t cgroup_cpu_us(const struct cgroup *cgroup)
{
    int64_t used = read_number(cgroup, CPU_USAGE, cgroup->unified ? "cpu.stat" : "cpuacct.usage",
                               cgroup->unified ? "usage_usec " : "");

    return cgroup->unified || used < 0 ? used : used / 1000;
}

int64_t cgroup_oom_kills(const struct cgroup *cgroup)
{
    return read_number(cgroup, MEMORY, cgroup->unified ? "memory.events" : "memory.oom_control", "\noom_kill ");
}

int64_t cgroup_peak_bytes(const struct cgroup *cgroup)
{
    return read_number(cgroup, MEMORY, cgroup->unified ? "memory.peak" : "memory.max_usage_in_bytes", "");
}

int64_t cgroup_memory_bytes(const struct cgroup *cgroup)
{
    return read_number(cgroup, MEMORY, cgroup->unified ? "memory.current" : "memory.usage_in_bytes", "");
}

int64_t cgroup_inherited_limit_mb(const struct cgroup *cgroup)
{
    AUTO_FREE char *folder = mem_string(cgroup->folders[MEMORY]);
    struct cgroup above = {.folders[MEMORY] = folder};
    int64_t lowest = INT64_MAX;

    for (char *end = folder + strlen(folder); end && end > folder; end = strrchr(folder, '/')) {
        int64_t limit;

        *end = '\0';
        limit = read_number(&above, MEMORY, cgroup->unified ? "memory.max" : "memory.limit_in_bytes", "");
        if (limit > 0 && limit < lowest) /* "max" reads as 0 */
            lowest = limit;
    }
    return lowest >> 20;
}

bool cgroup_reached_limit(const struct cgroup *cgroup)
{
    if (cgroup->unified)
        return read_number(cgroup, MEMORY, "memory.events", "\noom ") != 0;
    return cgroup_peak_bytes(cgroup) + LARGEST_CHARGE_BYTES >= read_number(cgroup, MEMORY, "memory.limit_in_bytes", "");
}

bool cgroup_reset_peak(const struct cgroup *cgroup)
{
    struct error ignored;

    return !cgroup->unified && cgroup_write(cgroup, MEMORY, "memory.max_usage_in_bytes", "0", &ignored) == 0;
}

/* The pid may have been reused since it was listed. So take a pidfd first, and then check that it is in the cgroup. */
static void kill_member(const struct cgroup *cgroup, long pid)
{
    AUTO_CLOSE int pinned = (int)syscall(SYS_pidfd_open, pid, 0);
    AUTO_FREE char *path = mem_printf("/proc/%ld/cgroup", pid);
    AUTO_FREE char *ending = mem_printf("%s\n", strrchr(cgroup->folders[MEMORY], '/'));
    AUTO_BUF table = {0};
    struct error ignored;

    if (pinned >= 0 && file_read(path, 1 << 20, &table, &ignored) == 0 && strstr(table.data, ending))
        syscall(SYS_pidfd_send_signal, pinned, SIGKILL, NULL, 0);
}

void cgroup_kill(const struct cgroup *cgroup)
{
    AUTO_BUF members = {0};
    struct error ignored;
    struct span rest;

    if (cgroup->unified && cgroup_write(cgroup, MEMORY, "cgroup.kill", "1", &ignored) == 0)
        return;
    cgroup_read(cgroup, MEMORY, "cgroup.procs", &members, &ignored);
    rest = buf_span(&members);
    for (struct span line; span_next_line(&rest, &line);)
        kill_member(cgroup, strtol(line.data, NULL, 10));
}

bool cgroup_remove(const struct cgroup *cgroup)
{
    /* The memory folder goes last: the reaper finds leftover cgroups by listing those. */
    for (int i = distinct_folders(cgroup) - 1; i >= 0; i--)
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
