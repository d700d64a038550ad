#include "executor/engine/load.h"

#include "common/clock.h"
#include "common/files.h"
#include "executor/engine/counters.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define STALE_US 500000
/* Looking at a thread takes the event loop some microseconds, so only this many of a cgroup's are looked at. */
#define MOST_THREADS 256

/* A line of /proc/stat is "cpuN user nice system idle iowait ...", in ticks. */
static int64_t count_idle_ticks(const cpu_set_t *ours)
{
    AUTO_BUF text = {0};
    struct error ignored;
    int64_t ticks = 0;

    file_read("/proc/stat", 4 << 20, &text, &ignored);
    for (char *next = text.data; next && (next = strstr(next, "\ncpu"));) {
        long cpu = strtol(next + strlen("\ncpu"), &next, 10);

        for (int column = 0; column < 5; column++) {
            int64_t value = strtoll(next, &next, 10);

            ticks += column >= 3 && CPU_ISSET((size_t)cpu, ours) ? value : 0;
        }
    }
    return ticks;
}

void load_sample(struct load *load, const struct cgroup *worker)
{
    const struct load last = *load;
    cpu_set_t ours;

    if (sched_getaffinity(0, sizeof ours, &ours) < 0)
        memset(&ours, 0xff, sizeof ours); /* the host has more cores than the set can name */
    *load = (struct load){.cores = CPU_COUNT(&ours),
                          .sampled_at_us = clock_us(),
                          .idle_ticks = count_idle_ticks(&ours),
                          .throttlings = cgroup_inherited_throttlings(worker)};
    load->is_known = load->sampled_at_us - last.sampled_at_us < STALE_US;
    /* Under a quota of its own that has run out, the worker cannot have the cores that are idle. */
    if (load->throttlings == last.throttlings && load->idle_ticks > last.idle_ticks)
        load->spare_cores = (double)(load->idle_ticks - last.idle_ticks) * 1e6 / (double)sysconf(_SC_CLK_TCK) /
                            (double)(load->sampled_at_us - last.sampled_at_us + 1);
}

/* "status" and not "stat", which waits for a thread that is in execve. */
static bool is_runnable(struct span thread_id)
{
    AUTO_FREE char *path = mem_printf("/proc/%.*s/status", (int)thread_id.length, thread_id.data);
    AUTO_BUF text = {0};
    struct error ignored;

    return file_read(path, 1 << 20, &text, &ignored) == 0 && strstr(buf_span(&text).data, "\nState:\tR");
}

int load_count_runnable(const struct cgroup *cgroup, int enough)
{
    AUTO_BUF threads = {0};
    struct error ignored;
    struct span rest, id;
    int count = 0;

    cgroup_read(cgroup, CPU, cgroup->unified ? "cgroup.threads" : "tasks", &threads, &ignored);
    rest = buf_span(&threads);
    for (int seen = 0; count < enough && seen < MOST_THREADS && span_next_line(&rest, &id); seen++)
        count += is_runnable(id);
    return count;
}
