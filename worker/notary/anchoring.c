#include "notary/anchoring.h"

#include "common/anchors/anchors.h"
#include "common/text.h"

#include <time.h>

#define CLOCK_SKEW_S 60

struct reading {
    const struct notary *notary;
    struct anchoring *anchoring;
};

static int keep_if_newest(void *owner, const struct anchor *anchor, struct error *err)
{
    struct reading *reading = owner;
    struct anchoring *anchoring = reading->anchoring;
    struct checkpoint checkpoint;
    struct error ignored;
    int64_t time_s;

    if (checkpoint_open(anchor->note, &reading->notary->keyring, &checkpoint, &ignored) < 0 ||
        !checkpoint_fits_name(&checkpoint, anchor->name, &time_s) ||
        checkpoint_is_after(&anchoring->newest, &checkpoint))
        return 0;
    /* Anyone who can write anchors could copy one to a name with a future time, to delay the next. Ignore that time. */
    anchoring->anchored_at = time_s <= time(NULL) + CLOCK_SKEW_S ? time_s : anchoring->anchored_at;
    anchoring->newest = checkpoint;
    text_copy(anchoring->after, sizeof anchoring->after, anchor->name);
    return 0;
}

int anchoring_catch_up(const struct notary *notary, struct anchoring *anchoring, struct error *err)
{
    AUTO_FREE char *after = mem_string(anchoring->after);

    return anchors_each(notary->config, after, keep_if_newest, &(struct reading){notary, anchoring}, err);
}

int anchoring_put(const struct notary *notary, const struct checkpoint *checkpoint, struct error *err)
{
    AUTO_FREE char *name = checkpoint_name(checkpoint, time(NULL));
    AUTO_FREE char *note =
        checkpoint_sign(checkpoint, notary->signer); /* Ed25519 is deterministic: the same note again */

    return anchors_put(notary->config, name, span_of(note), err);
}

static int put_newest(const struct notary *notary, struct anchoring *anchoring, const struct checkpoint *checkpoint,
                      struct error *err)
{
    if (anchoring_put(notary, checkpoint, err) < 0)
        return -1;
    anchoring->newest = *checkpoint;
    anchoring->anchored_at = time(NULL);
    return 1;
}

int anchoring_flush(const struct notary *notary, struct anchoring *anchoring, struct error *err)
{
    struct checkpoint last;
    int found = notary_last(notary, &last, err);

    if (found <= 0 || !checkpoint_is_after(&last, &anchoring->newest))
        return found < 0 ? -1 : 0;
    if (anchoring_catch_up(notary, anchoring, err) < 0)
        return -1;
    return checkpoint_is_after(&last, &anchoring->newest) ? put_newest(notary, anchoring, &last, err) : 1;
}

static bool is_due(const struct config *config, const struct anchoring *anchoring, const struct checkpoint *last)
{
    int64_t wait_s = checkpoint_is_after(last, &anchoring->newest) ? config->anchor_interval_s : config->anchor_idle_s;

    return time(NULL) - anchoring->anchored_at >= wait_s;
}

int anchoring_put_if_due(const struct notary *notary, PGconn *db, struct anchoring *anchoring, struct error *err)
{
    struct checkpoint last;
    struct tree tree;
    int found = notary_last(notary, &last, err);

    if (found <= 0 || !is_due(notary->config, anchoring, &last))
        return found < 0 ? -1 : 0;
    /* Another notary may have anchored meanwhile. If so, its checkpoint must agree with the log in the database. */
    if (anchoring_catch_up(notary, anchoring, err) < 0 ||
        (anchoring->newest.epoch == last.epoch && notary_load_tree(db, &anchoring->newest, &tree, err) < 0))
        return -1;
    if (!is_due(notary->config, anchoring, &last) || checkpoint_is_after(&anchoring->newest, &last))
        return 1;
    return put_newest(notary, anchoring, &last, err);
}
