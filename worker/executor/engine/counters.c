#include "executor/engine/counters.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* On v1 the allocation that met the limit is not in the peak, so a peak this close to the limit has reached it. */
#define LARGEST_CHARGE_BYTES (4 << 20)

/* The number after key, which is "" for a file that holds one number. */
static int64_t read_number(const struct cgroup *cgroup, enum controller controller, const char *file, const char *key)
{
    AUTO_BUF text = {0};
    struct error ignored;
    const char *found = cgroup_read(cgroup, controller, file, &text, &ignored) < 0 ? NULL : strstr(text.data, key);

    return found ? strtoll(found + strlen(key), NULL, 10) : -1;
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

int64_t cgroup_uncached_bytes(const struct cgroup *cgroup)
{
    return cgroup_memory_bytes(cgroup) -
           read_number(cgroup, MEMORY, "memory.stat", cgroup->unified ? "\nfile " : "\ntotal_cache ");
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

int64_t cgroup_inherited_throttlings(const struct cgroup *cgroup)
{
    AUTO_FREE char *folder = mem_string(cgroup->folders[CPU]);
    struct cgroup above = {.folders[CPU] = folder};
    int64_t total = 0;

    for (char *end; (end = strrchr(folder, '/')) && end > folder;) {
        *end = '\0';
        total += MAX(0, read_number(&above, CPU, "cpu.stat", "nr_throttled "));
    }
    return total;
}

bool cgroup_reached_limit(const struct cgroup *cgroup)
{
    if (cgroup->unified)
        return read_number(cgroup, MEMORY, "memory.events", "\noom ") != 0;
    return cgroup_peak_bytes(cgroup) + LARGEST_CHARGE_BYTES >= read_number(cgroup, MEMORY, "memory.limit_in_bytes", "");
}

int64_t cgroup_socket_peak_bytes(const struct cgroup *cgroup)
{
    return cgroup->unified ? -1 : read_number(cgroup, MEMORY, "memory.kmem.tcp.max_usage_in_bytes", "");
}
