#include "executor/workload.h"

#include "common/text.h"

#include <stdlib.h>
#include <string.h>

struct share *workload_hold_share(struct workload *workload, const char *principal_id)
{
    struct share *share;

    TAILQ_FOREACH (share, &workload->shares, link)
        if (strcmp(share->principal_id, principal_id) == 0)
            break;
    if (!share) {
        share = mem_zeroed(sizeof *share);
        text_copy(share->principal_id, sizeof share->principal_id, principal_id);
        TAILQ_INSERT_TAIL(&workload->shares, share, link);
    }
    share->users++;
    return share;
}

void workload_release_share(struct workload *workload, struct share *share)
{
    if (!share || --share->users > 0)
        return;
    TAILQ_REMOVE(&workload->shares, share, link);
    free(share);
}
