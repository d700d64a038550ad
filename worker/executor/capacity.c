#include "executor/capacity.h"

#include "common/clock.h"
#include "common/files.h"
#include "executor/engine/counters.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#define TOTAL_PERCENT 80    /* of the memory that the worker could use: the default of memory_total_mb */
#define HOST_RESERVE_MB 256 /* of the host's available memory, never promised to an execution */
/* What an execution counts for until its ticket has been read. capacity_admits then checks its real limit. */
#define ASSUMED_MEMORY_MB 512

/*
 * A claim costs the database much the same for one execution as for ten. So while the queue has a backlog of short
 * ones, a worker claims as many more as it has finished within this time, up to a number for each busy slot.
 */
#define AHEAD_MS 40
#define MOST_AHEAD 4
#define MEMORY_READING_LIFE_MS 20
/* Of a worker's slots, the most that sessions take, so that they cannot keep all other runs out for hours. */
#define SESSION_PERCENT 85

struct resources {
    int64_t slots, cores, memory_mb;
    int64_t sessions, sessions_without_cells;
    bool empty; /* nothing but idle sessions holds a core or memory, so one execution may start however much it needs */
};

/* Not uv_get_free_memory: before libuv 1.45 that leaves out the page cache, which the kernel gives up on demand. */
static int64_t available_memory_mb(void)
{
    static const char key[] = "MemAvailable:";
    static int64_t available_mb, stale_at_ms;
    AUTO_BUF text = {0};
    struct error ignored;
    const char *found;

    if (clock_ms() < stale_at_ms)
        return available_mb;
    found = file_read("/proc/meminfo", 1 << 16, &text, &ignored) < 0 ? NULL : strstr(text.data, key);
    available_mb = found ? strtoll(found + strlen(key), NULL, 10) >> 10 : 0;
    stale_at_ms = clock_ms() + MEMORY_READING_LIFE_MS;
    return available_mb;
}

int capacity_configure(struct config *config, struct error *err)
{
    struct cgroup here = {0};
    int located = cgroup_locate(getpid(), &here, err);

    if (located == 0 && config->memory_total_mb == 0) {
        int64_t host_mb = (int64_t)(uv_get_total_memory() >> 20), cgroup_mb = cgroup_inherited_limit_mb(&here);

        config->memory_total_mb = MIN(host_mb, cgroup_mb) * TOTAL_PERCENT / 100;
    }
    cgroup_free(&here);
    config->ceilings.memory_mb = MIN(config->ceilings.memory_mb, config->memory_total_mb);
    config->ceilings.compile_memory_mb = MIN(config->ceilings.compile_memory_mb, config->memory_total_mb);
    return located;
}

static int64_t most_memory_mb(const struct execution *execution)
{
    const struct limits *limits = &execution->limits;

    if (execution->phase == CLAIMED)
        return ASSUMED_MEMORY_MB;
    return MAX(execution->building ? limits->compile_memory_mb : 0,
               limits->memory_mb + execution->judge_memory_mb +
                   (execution->stage ? execution->stage->request.input_mb : 0));
}

/*
 * Returns the slots, cores and memory that are free. Pass count_waiting before claiming new work, so that executions
 * which are already waiting here keep their share. Leave it false when deciding whether one of them may start.
 */
static struct resources find_spare(const struct workload *workload, bool count_waiting)
{
    const struct config *config = workload->host->config;
    struct resources spare = {
        config->slots, config->busy_slots, config->memory_total_mb - pool_template_memory_mb(workload->pool), 0, 0,
        true};
    int64_t host_mb = available_memory_mb() - HOST_RESERVE_MB;
    const struct execution *execution;

    TAILQ_FOREACH (execution, &workload->executions, link) {
        bool waits = execution->phase <= WAITING;
        bool rests = execution_is_idle_session(execution);
        bool idle = execution->stage ? execution->stage->idle
                                     : rests || execution->awaits_packages || execution->awaits_session;
        int64_t used_mb = execution->stage && execution->stage->sampled_memory_mb ? execution->stage->sampled_memory_mb
                          : waits                                                 ? 0
                                                                                  : execution->idle_memory_mb;
        int64_t held_mb = idle ? used_mb : most_memory_mb(execution);

        spare.slots -= !execution->claim.cell; /* a cell is in its session's */
        spare.sessions += execution->is_session;
        spare.sessions_without_cells += execution->is_session && !execution->is_lent && execution->phase != ENDED;
        if (execution->phase == ENDED || execution->is_lent || (waits && !count_waiting))
            continue;
        spare.empty = spare.empty && rests;
        spare.cores -= !idle;
        spare.memory_mb -= held_mb;
        /* What it is using is already missing from the host's figure. */
        host_mb -= held_mb - used_mb;
    }
    spare.memory_mb = MIN(spare.memory_mb, host_mb);
    return spare;
}

/* None while more than a few are waiting already, so that each claim takes several. */
static int64_t count_ahead(const struct workload *workload, int64_t spare_cores)
{
    int64_t since_ms = clock_ms() - AHEAD_MS, busy_slots = workload->host->config->busy_slots, count = 0;

    for (size_t i = 0; i < RECENT_ENDS; i++)
        count += workload->ended_at_ms[i] > since_ms;
    return count < 2 || -spare_cores > (busy_slots + 1) / 2 ? 0 : MIN(count, MOST_AHEAD * busy_slots);
}

struct room capacity_room(const struct workload *workload)
{
    const struct config *config = workload->host->config;
    struct resources spare = find_spare(workload, true);
    int64_t fitting = spare.memory_mb / MIN(ASSUMED_MEMORY_MB, config->ceilings.memory_mb), runs;

    if (workload->draining || workload->quarantined || clock_ms() < workload->no_claims_until_ms)
        return (struct room){0};
    if (workload_has_backlog(workload))
        spare.cores += count_ahead(workload, spare.cores);
    runs = MIN(MIN(spare.slots, spare.cores), spare.empty && spare.sessions == 0 && fitting < 1 ? 1 : fitting);
    /* Sessions' cells are taken even when the sessions fill the worker, or nothing could ever free it. */
    return (struct room){.count = (int)(runs > 0 ? runs : MIN(spare.cores, spare.sessions_without_cells)),
                         .takes_runs = runs > 0,
                         .takes_sessions = runs > 0 && spare.sessions<MAX(1, config->slots * SESSION_PERCENT / 100),
                                                                      .takes_cells = spare.sessions_without_cells> 0};
}

/* What a cell's session is using is part of the cell's limit, and is held already. */
bool capacity_admits(const struct execution *waiting)
{
    struct resources spare = find_spare(waiting->workload, false);

    return spare.empty || (spare.cores > 0 && spare.memory_mb >= most_memory_mb(waiting) - waiting->idle_memory_mb);
}
