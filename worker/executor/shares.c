#include "executor/shares.h"

#include "common/text.h"

#include <stdlib.h>
#include <string.h>

/* For each busy slot: how many bytes a principal may have waiting. */
#define SHARE_BYTES ((size_t)8 << 20)
/* All principals together may have this many shares ahead of an execution that is sending its files. */
#define SHARES_OF_ALL 3
#define UNPACED_FILE_BYTES ((size_t)256 << 10)
/* An execution may have this much output unstored; or if its principal is behind, the second. */
#define OUTPUT_BYTES ((size_t)2 << 20)
#define OUTPUT_BYTES_WHEN_BEHIND ((size_t)64 << 10)
/* Storing a changed path or a case costs the database about as much as this many bytes do. */
#define ROW_BYTES 1024

void shares_join(struct execution *execution)
{
    struct workload *workload = execution->workload;
    struct share *share;

    TAILQ_FOREACH (share, &workload->shares, link)
        if (strcmp(share->principal_id, execution->ticket.principal_id) == 0)
            break;
    if (!share) {
        share = mem_zeroed(sizeof *share);
        text_copy(share->principal_id, sizeof share->principal_id, execution->ticket.principal_id);
        TAILQ_INSERT_TAIL(&workload->shares, share, link);
    }
    share->users++;
    execution->share = share;
}

void shares_leave(struct execution *execution)
{
    struct share *share = execution->share;

    execution->share = NULL;
    if (!share || --share->users > 0)
        return;
    TAILQ_REMOVE(&execution->workload->shares, share, link);
    free(share);
}

static size_t result_bytes(const struct execution *execution)
{
    return execution->changes.bytes + execution->displays.bytes.length + execution->value.length +
           execution->cases.bytes + (execution->changes.count + execution->cases.count) * ROW_BYTES;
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

void shares_count(const struct workload *workload)
{
    struct execution *execution;
    struct share *share;
    int busy = 0, busy_principals = 0;

    TAILQ_FOREACH (share, &workload->shares, link) {
        share->waiting = share->started = share->busy = 0;
        share->used_mb = 0;
        share->bytes = 0;
    }
    TAILQ_FOREACH (execution, &workload->executions, link) {
        share = execution->share;
        if (!share)
            continue;
        share->bytes += held_bytes(execution);
        share->waiting += execution->phase == WAITING && !execution->awaits_packages && !execution->awaits_session;
        if (execution->phase <= WAITING || execution->phase == ENDED || execution->is_lent ||
            execution_is_idle_session(execution))
            continue;
        share->started++;
        share->used_mb += execution_used_mb(execution);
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

/* Ahead of it are those that have ended, and older ones that are sending their files. So the oldest can always go on.
 */
void shares_pace_files(struct execution *execution)
{
    const struct workload *workload = execution->workload;
    const struct execution *other;
    size_t own = 0, all = 0;
    bool is_older = true;

    if (execution->changes.bytes <= UNPACED_FILE_BYTES)
        return;
    TAILQ_FOREACH (other, &workload->executions, link) {
        is_older = is_older && other != execution;
        if (other->phase != ENDED && !is_older)
            continue;
        all += other->changes.bytes;
        own += other->share == execution->share ? other->changes.bytes : 0;
    }
    stage_hold(execution->stage, own > share_bytes(workload) || all > SHARES_OF_ALL * share_bytes(workload));
}
