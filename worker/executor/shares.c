#include "executor/shares.h"

/* For each busy slot: how many bytes a principal may have waiting. */
#define SHARE_BYTES ((size_t)8 << 20)
/* All principals together may have this many shares ahead of an execution that is sending its files. */
#define SHARES_OF_ALL 3
#define UNPACED_BYTES ((size_t)256 << 10)
/* An execution may have this much output unstored; or if its principal is behind, the second. */
#define OUTPUT_BYTES ((size_t)2 << 20)
#define OUTPUT_BYTES_WHEN_BEHIND ((size_t)64 << 10)
/* Storing a changed path or a case costs the database about as much as this many bytes do. */
#define ROW_BYTES 1024

/* What a runner sends once its program has exited. */
static size_t paced_bytes(const struct execution *execution)
{
    return execution->changes.bytes + execution->displays.bytes.length + execution->value.length;
}

static size_t result_bytes(const struct execution *execution)
{
    return paced_bytes(execution) + execution->cases.bytes +
           (execution->changes.count + execution->cases.count) * ROW_BYTES;
}

size_t shares_unstored_bytes(const struct execution *execution)
{
    return execution->output.unstored_bytes + (execution->phase == ENDED ? result_bytes(execution) : 0);
}

/* What one that has yet to start holds is left out, or it could keep itself from starting. */
static size_t held_bytes(const struct execution *execution)
{
    if (execution->phase <= WAITING)
        return 0;
    return execution->output.unstored_bytes + result_bytes(execution) + execution->grade.expected.length +
           execution->grade.printed.length;
}

int shares_count(const struct workload *workload)
{
    struct execution *execution;
    struct share *share;
    int busy = 0, busy_principals = 0;

    TAILQ_FOREACH (share, &workload->shares, link) {
        share->in_slots = share->waiting = share->started = share->busy = 0;
        share->used_mb = 0;
        share->bytes = 0;
    }
    TAILQ_FOREACH (execution, &workload->executions, link) {
        share = execution->share;
        if (!share)
            continue;
        share->bytes += held_bytes(execution);
        share->in_slots += execution->phase != ENDED && !execution->is_session;
        share->waiting += execution->phase == WAITING && !execution->awaits_packages && !execution->awaits_session;
        if (execution->phase <= WAITING || execution->phase == ENDED || execution->is_lent)
            continue;
        share->used_mb += execution_used_mb(execution);
        if (execution_is_idle_session(execution))
            continue;
        share->started++;
        if (execution->stage && execution->stage->idle)
            continue;
        busy++;
        busy_principals += share->busy++ == 0;
    }
    TAILQ_FOREACH (execution, &workload->executions, link)
        if (execution->share)
            execution->crowd =
                (struct crowd){.own_busy = execution->share->busy,
                               .own_started = execution->share->started,
                               .principals = busy > workload->host->config->busy_slots ? busy_principals : 1};
    return busy_principals;
}

static size_t share_bytes(const struct workload *workload)
{
    return SHARE_BYTES * (size_t)workload->host->config->busy_slots;
}

bool share_is_behind(const struct share *share, const struct workload *workload)
{
    return share->bytes > share_bytes(workload);
}

bool shares_must_pause_output(const struct execution *execution)
{
    size_t unstored = execution->output.unstored_bytes;

    if (unstored <= OUTPUT_BYTES_WHEN_BEHIND)
        return false;
    shares_count(execution->workload);
    return unstored > OUTPUT_BYTES || share_is_behind(execution->share, execution->workload);
}

/* It waits only if another is ahead of it, by having ended or having sent more. So some execution can always go on. */
void shares_pace(struct execution *execution)
{
    const struct workload *workload = execution->workload;
    const struct execution *other;
    size_t own = 0, all = 0;
    bool follows_own = false, follows_any = false;

    if (paced_bytes(execution) <= UNPACED_BYTES)
        return;
    TAILQ_FOREACH (other, &workload->executions, link) {
        size_t bytes = other == execution ? 0 : paced_bytes(other);
        bool is_ahead = bytes > (other->phase == ENDED ? UNPACED_BYTES : paced_bytes(execution));
        bool is_own = other->share == execution->share;

        all += bytes;
        own += is_own ? bytes : 0;
        follows_any = follows_any || is_ahead;
        follows_own = follows_own || (is_ahead && is_own);
    }
    stage_hold(execution->stage, (follows_own && own > share_bytes(workload)) ||
                                     (follows_any && all > SHARES_OF_ALL * share_bytes(workload)));
}
