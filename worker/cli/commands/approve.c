#include "cli/confirm.h"
#include "cli/notes.h"
#include "cli/proposal.h"

#include <inttypes.h>
#include <stdio.h>

/*
 * Shows the program and asks first, unless this user has already been shown this step. A rejection asks only if an
 * earlier step was shown, since the user's note was then probably written about that one.
 */
static int decide(struct api *api, const struct call *call, const char *run_id, bool approved, struct error *err)
{
    const char *note = call->operands.count > 1 ? call->operands.items[1] : NULL;
    AUTO_JSON *proposal = proposal_fetch(api, run_id, err);
    int64_t step = json_integer(proposal, "step", 0), shown = notes_last_step_shown(run_id);

    if (!proposal)
        return -1;
    if (shown != step && (approved || shown > 0)) {
        if (proposal_show(run_id, proposal, err) < 0 ||
            confirm(call, err, "%s step %" PRId64 " of run %s?", approved ? "Execute" : "Reject", step, run_id) < 0) {
            notes_step_shown(run_id, shown); /* or else trying again would count as a yes */
            return -1;
        }
    }
    if (proposal_answer(api, run_id, proposal, approved, note, err) < 0)
        return -1;
    printf("%s step %" PRId64 ". The run goes on; follow it with \"runmoat logs --follow %s\".\n",
           approved ? "Approved" : "Rejected", step, run_id);
    return 0;
}

static int approve(struct api *api, const struct call *call, const char *run_id, struct error *err)
{
    return decide(api, call, run_id, true, err);
}

static int reject(struct api *api, const struct call *call, const char *run_id, struct error *err)
{
    return decide(api, call, run_id, false, err);
}

static int run_approve(const struct call *call, struct error *err)
{
    return api_with_run(call, approve, err);
}

static int run_reject(const struct call *call, struct error *err)
{
    return api_with_run(call, reject, err);
}

static const struct flag flags[] = {YES_FLAG, {0}};

const struct command command_approve = {
    .name = "approve",
    .operands = "RUN [NOTE]",
    .summary = "Let a task execute the program that \"runmoat diff\" shows",
    .details = "Unless \"runmoat diff\" or \"runmoat solve\" has shown you this very program, it shows it and asks.",
    .flags = flags,
    .fewest = 1,
    .most = 2,
    .run = run_approve,
};

const struct command command_reject = {
    .name = "reject",
    .operands = "RUN [NOTE]",
    .summary = "Send a task's program back to the model, with your note",
    .flags = flags,
    .fewest = 1,
    .most = 2,
    .run = run_reject,
};
