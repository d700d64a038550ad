#include "executor/capacity.h"

#include "common/clock.h"
#include "common/files.h"
#include "executor/engine/counters.h"
#include "executor/shares.h"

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
/* How far newcomers may take a worker past its slots, and its busy principals past its busy slots. */
#define MOST_NEWCOMERS 8
/* A newcomer starts if this much memory can be borrowed. If it needs more and is killed, it runs again. */
#define NEWCOMER_MEMORY_MB 64
#define LEAST_MILLICORES 10 /* the kernel's shortest quota */

struct resources {
    int64_t slots, cores, memory_mb;
    int64_t unused_mb;     /* counting only what is in use */
    int64_t unreserved_mb; /* counting only what cannot be taken back by crowding a program out */
    int64_t sessions, sessions_without_cells;
    int64_t newcomers;   /* how many more principals may be busy */
    int64_t lendable_mb; /* what a principal with nothing started can be given, if need be by crowding others out */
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
    if (located == 0)
        config->ceilings.cpu_millicores =
            MIN(config->ceilings.cpu_millicores, MAX(LEAST_MILLICORES, cgroup_lowest_millicores(&here, true)));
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

static int64_t most_newcomers(const struct workload *workload)
{
    return MAX(MOST_NEWCOMERS, workload->host->config->busy_slots);
}

/*
 * Returns the slots, cores and memory that are free. Pass count_waiting before claiming new work, so that executions
 * which are already waiting here keep their share. Leave it false when deciding whether one of them may start.
 */
static struct resources find_spare(const struct workload *workload, bool count_waiting)
{
    const struct config *config = workload->host->config;
    int64_t total_mb = config->memory_total_mb - pool_template_memory_mb(workload->pool);
    int64_t host_mb = available_memory_mb() - HOST_RESERVE_MB, unused_on_host_mb = host_mb;
    struct resources spare = {config->slots, config->busy_slots, total_mb, total_mb, total_mb, .empty = true};
    const struct execution *execution;

    spare.newcomers = config->busy_slots + most_newcomers(workload) - shares_count(workload);
    TAILQ_FOREACH (execution, &workload->executions, link) {
        bool waits = execution->phase <= WAITING;
        bool rests = execution_is_idle_session(execution);
        bool idle = execution->stage ? execution->stage->idle
                                     : rests || execution->awaits_packages || execution->awaits_session;
        bool is_reserved = execution->claim.was_crowded_out && !waits;
        int64_t used_mb = execution_used_mb(execution);
        int64_t held_mb = idle && !is_reserved ? used_mb : most_memory_mb(execution);

        spare.slots -= !execution->claim.cell; /* a cell is in its session's */
        spare.sessions += execution->is_session;
        spare.sessions_without_cells += execution->is_session && !execution->is_lent && execution->phase != ENDED;
        if (execution->phase == ENDED || execution->is_lent ||
            (waits && (!count_waiting || (execution->share && share_is_behind(execution->share, workload)))))
            continue;
        spare.empty = spare.empty && rests;
        spare.cores -= !idle;
        spare.memory_mb -= held_mb;
        spare.unused_mb -= used_mb;
        if (is_reserved || execution->is_session || execution->claim.cell || execution->is_interactive)
            spare.unreserved_mb -= is_reserved ? held_mb : used_mb;
        /* What it is using is already missing from the host's figure. */
        host_mb -= held_mb - used_mb;
    }
    spare.memory_mb = MIN(spare.memory_mb, host_mb);
    spare.lendable_mb = MIN(MAX(spare.unused_mb, spare.unreserved_mb), unused_on_host_mb);
    spare.unused_mb = MIN(spare.unused_mb, unused_on_host_mb);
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

static bool takes_nothing(const struct workload *workload)
{
    return workload->draining || workload->quarantined || clock_ms() < workload->no_claims_until_ms;
}

static struct room room_for(const struct workload *workload, struct resources spare, int64_t runs)
{
    bool has_session_slot = spare.sessions < MAX(1, workload->host->config->slots * SESSION_PERCENT / 100);

    return (struct room){.count = (int)runs,
                         .takes_runs = runs > 0,
                         .takes_sessions = runs > 0 && has_session_slot,
                         .takes_cells = spare.sessions_without_cells > 0};
}

static int64_t assumed_mb(const struct workload *workload)
{
    return MIN(ASSUMED_MEMORY_MB, workload->host->config->ceilings.memory_mb);
}

static int64_t count_fitting(const struct workload *workload, struct resources spare)
{
    return spare.memory_mb / assumed_mb(workload);
}

struct room capacity_room(const struct workload *workload)
{
    struct resources spare = find_spare(workload, true);
    int64_t fitting = count_fitting(workload, spare);
    struct room room;

    if (takes_nothing(workload))
        return (struct room){0};
    if (workload_has_backlog(workload))
        spare.cores += count_ahead(workload, spare.cores);
    if (spare.empty && spare.sessions == 0)
        fitting = MAX(fitting, 1);
    room = room_for(workload, spare, MIN(MIN(spare.slots, spare.cores), fitting));
    /* Sessions' cells are taken even when the sessions fill the worker, or nothing could ever free it. */
    if (!room.takes_runs)
        room.count = (int)MIN(spare.cores, spare.sessions_without_cells);
    return room;
}

/* What only waits here takes no core from a newcomer. */
struct room capacity_room_for_newcomers(const struct workload *workload)
{
    struct resources spare = find_spare(workload, false);
    struct room room = room_for(
        workload, spare,
        MIN(MIN(spare.slots + most_newcomers(workload), spare.newcomers), spare.lendable_mb / NEWCOMER_MEMORY_MB));

    room.is_for_newcomers = true;
    return takes_nothing(workload) ? (struct room){0} : room;
}

/*
 * Whether a principal may start something that needs this much, though the memory is held for others. It must fit if
 * the principal were alone. One that has started any already may not be using more than is left unused.
 */
static bool may_borrow_memory(const struct workload *workload, const struct share *share, struct resources spare,
                              int64_t needed_mb)
{
    if (share->busy > 0 || (share->used_mb > 0 && share->used_mb + needed_mb > workload->host->config->memory_total_mb))
        return false;
    return share->started == 0 ? spare.lendable_mb >= MIN(needed_mb, NEWCOMER_MEMORY_MB)
                               : share->used_mb + NEWCOMER_MEMORY_MB <= spare.unused_mb;
}

static bool is_newcomer(const struct workload *workload, const struct share *share, struct resources spare)
{
    return share->waiting + share->busy == 0 && (spare.slots > 0 || share->in_slots == 0) &&
           (count_fitting(workload, spare) > 0 || may_borrow_memory(workload, share, spare, assumed_mb(workload)));
}

void capacity_list_passed_over(const struct workload *workload, struct room room, struct buf *list)
{
    struct resources spare = find_spare(workload, false);
    const struct share *share;

    buf_printf(list, "{");
    TAILQ_FOREACH (share, &workload->shares, link)
        if (share_is_behind(share, workload) || (room.is_for_newcomers && !is_newcomer(workload, share, spare)))
            buf_printf(list, "%s%s", list->length > 1 ? "," : "", share->principal_id);
    buf_printf(list, "}");
}

/* What a cell's session is using is part of the cell's limit, and is held already. */
bool capacity_admits(const struct execution *waiting)
{
    const struct workload *workload = waiting->workload;
    struct resources spare = find_spare(workload, false);
    const struct share *share = waiting->share;
    int64_t needed_mb = most_memory_mb(waiting) - waiting->idle_memory_mb;
    bool has_core = spare.cores > 0 || (share->busy == 0 && spare.newcomers > 0);
    bool has_memory = spare.memory_mb >= needed_mb || may_borrow_memory(workload, share, spare, needed_mb);

    if (share_is_behind(share, workload))
        return false;
    return spare.empty ||
           (has_core && has_memory && (!waiting->claim.was_crowded_out || spare.unreserved_mb >= needed_mb));
}
