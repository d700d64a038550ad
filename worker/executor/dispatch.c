#include "executor/dispatch.h"

#include "common/clock.h"
#include "common/log.h"
#include "executor/capacity.h"
#include "executor/grading/graded_run.h"
#include "executor/plain_run.h"
#include "executor/plan.h"
#include "executor/sessions/cell.h"
#include "executor/sessions/session.h"

#include <errno.h>
#include <string.h>

/* After a disk error the worker claims nothing for this long, so that another, polling each second, gets the
 * retry. */
#define DISK_ERROR_PAUSE_MS 2000

/*
 * Returns true once the execution's packages are ready. While they are being installed it returns false, and the
 * execution uses no busy slot. If they cannot be installed, it ends the execution and returns false.
 */
static bool get_packages(struct execution *execution)
{
    struct error err;
    int got = 1;

    if (execution->job.packages.count > 0 && !layer_set_any(&execution->layers))
        got = layer_set_get(&execution->layers, execution->workload->layers, execution->image, execution->language,
                            &execution->job.packages, execution->claim.evictions.data, &err);
    if (got < 0) {
        bool disk_failed = err.number == ENOSPC || err.number == EDQUOT || err.number == EIO;

        if (disk_failed)
            execution->workload->no_claims_until_ms = clock_ms() + DISK_ERROR_PAUSE_MS;
        error_wrap(&err, "its packages could not be installed");
        execution_conclude(execution, disk_failed || err.number == EAGAIN ? OUR_FAILURE : REFUSED, err.message);
    }
    execution->awaits_packages = got == 0;
    return got > 0;
}

void dispatch_retry(struct execution *execution)
{
    struct workload *workload = execution->workload;

    if (execution->phase != WAITING || execution->lacks_files || !get_packages(execution) ||
        (execution->session_id[0] && !cell_has_session(execution)) || !capacity_admits(execution))
        return;
    if (execution->is_session || execution->session_id[0]) {
        (execution->is_session ? session_start : cell_start)(execution);
        return;
    }
    if (execution->is_graded) {
        graded_run_start(execution);
        return;
    }
    if (plan_compiles(execution->language, &execution->job)) {
        /* A dry run compiles for itself, so that the runner sees what the compiler reads. */
        const struct build *build =
            execution->job.dry_run.data ? NULL : builds_find(&workload->builds, &execution->build_key);

        if (!build && execution_awaits_build(execution))
            return;
        if (build && build->binary.length == 0) {
            plain_run_fail_again(execution, buf_span(&build->warnings));
            return;
        }
        execution->building = !build;
        if (build) {
            buf_add(&execution->binary, buf_span(&build->binary));
            buf_add(&execution->warnings, buf_span(&build->warnings));
        }
    }
    plain_run_start(execution);
}

const struct job_file *dispatch_find_files(struct execution *execution)
{
    struct job *job = &execution->job;
    const struct job_file *missing;

    if (!execution->lacks_files)
        return NULL;
    missing = job_find_files(job, &execution->workload->files, execution->ticket.principal_id);
    if (missing)
        return missing;
    execution->lacks_files = false;
    if (execution->driver) {
        execution->driver->wake(execution);
        return NULL;
    }
    if (plan_compiles(execution->language, job) && !job->session.data)
        execution->build_key = builds_key(execution->image->digest, execution->ticket.owner_id, job);
    dispatch_retry(execution);
    return NULL;
}

void dispatch_begin(struct execution *execution)
{
    struct workload *workload = execution->workload;
    struct job *job = &execution->job;
    struct error err;

    if (ticket_verify(&workload->keys, &execution->claim, &execution->ticket, &err) < 0 ||
        job_parse(buf_span(&execution->claim.job), job, &err) < 0) {
        log_attempt(execution->claim.run_id, execution->claim.attempt_id, "refusing: %s", err.message);
        execution_conclude(execution, REFUSED, err.message);
        return;
    }
    execution->share = workload_hold_share(execution->workload, execution->ticket.principal_id);
    if (execution->ticket.isolation == ISOLATION_GVISOR && !workload->host->gvisor) {
        execution_conclude(execution, REFUSED, "its ticket requires gVisor, which this worker does not have");
        return;
    }
    execution->is_session = job->session.data && span_is(job->session, execution->claim.run_id);
    execution->lease_ms = execution->ticket.session.lease_ms;
    if (job->session.data && !execution->is_session) {
        snprintf(execution->session_id, sizeof execution->session_id, "%.*s", (int)job->session.length,
                 job->session.data);
        cell_join(execution);
    }
    execution->language = json_get(execution->image->languages, job->language);
    if (plan_check(execution->language, job, &err) < 0) {
        execution_conclude(execution, job->session.data ? REFUSED : OUR_FAILURE, err.message);
        return;
    }
    execution->limits = limits_under(execution->ticket.limits, &workload->host->config->ceilings);
    execution->is_graded = job->piece_count > 0;
    execution->is_interactive = job->is_interactive;
    job->channel = job->is_interactive ? CHANNEL_STDIN : NO_CHANNEL;
    job->keeps_displays = !execution->is_graded;
    execution->given_files = job->file_count;
    execution->had_files = job->dry_run.data || job->session.data || job->file_count != 1 || !job->files->is_source;
    execution->grade.check_tests = strcmp(job->mode, "test") == 0;
    execution->grade.check_output = job->expected_stdout.data != NULL;
    buf_add(&execution->grade.expected, job->expected_stdout);
    execution->phase = WAITING;
    execution->lacks_files = true;
    dispatch_find_files(execution);
}
