#include "verifier/outside.h"

#include "common/anchors/anchors.h"
#include "common/files.h"

#include <inttypes.h>
#include <stdlib.h>

struct reading {
    const struct keyring *keyring;
    struct outside *outside;
    struct findings *findings;
};

static void add(struct outside *outside, const struct checkpoint *checkpoint, enum checkpoint_origin origin,
                const char *name)
{
    outside->checkpoints =
        mem_checked(reallocarray(outside->checkpoints, outside->count + 1, sizeof *outside->checkpoints));
    outside->checkpoints[outside->count++] = (struct outside_checkpoint){*checkpoint, origin, name};
}

static int read_anchor(void *owner, const struct anchor *anchor, struct error *err)
{
    struct reading *reading = owner;
    struct checkpoint checkpoint;
    struct error why;
    int64_t time_s;

    findings_progress(reading->findings, "anchors", ++reading->findings->anchors, 0);
    if (anchor->deleted) {
        findings_fault(reading->findings, NO_CHAIN, 0, "the anchor %s has a delete marker", anchor->name);
    } else if (checkpoint_open(anchor->note, reading->keyring, &checkpoint, &why) < 0) {
        findings_fault(reading->findings, NO_CHAIN, 0, "the anchor %s was overwritten or forged: %s", anchor->name,
                       why.message);
    } else {
        if (!checkpoint_fits_name(&checkpoint, anchor->name, &time_s))
            findings_fault(reading->findings, NO_CHAIN, 0, "the anchor %s was overwritten with another checkpoint",
                           anchor->name);
        add(reading->outside, &checkpoint, FROM_ANCHOR, "an anchor");
    }
    return 0;
}

int outside_read_anchors(struct outside *outside, const struct config *config, const struct keyring *keyring,
                         struct findings *findings, struct error *err)
{
    return anchors_each(config, "", read_anchor, &(struct reading){keyring, outside, findings}, err);
}

static int read_checkpoint(const char *path, const struct keyring *keyring, struct checkpoint *out, struct error *err)
{
    AUTO_BUF note = {0};

    if (file_read_text(path, 2 * (size_t)NOTE_MAX_BYTES, &note, err) < 0)
        return -1;
    return checkpoint_open(buf_span(&note), keyring, out, err) < 0 ? error_wrap(err, "%s", path) : 0;
}

void outside_read_notary(struct outside *outside, const char *folder, const struct keyring *keyring)
{
    AUTO_FREE char *path = mem_printf("%s/last.checkpoint", folder);
    struct checkpoint checkpoint;
    struct error ignored;

    if (read_checkpoint(path, keyring, &checkpoint, &ignored) == 0)
        add(outside, &checkpoint, FROM_NOTARY, "the notary's last checkpoint");
}

int outside_read_checkpoint(struct outside *outside, const char *path, const struct keyring *keyring, struct error *err)
{
    struct checkpoint checkpoint;

    if (read_checkpoint(path, keyring, &checkpoint, err) < 0)
        return -1;
    add(outside, &checkpoint, FROM_USER, path);
    return 0;
}

int outside_read_receipt(struct outside *outside, const char *path, const struct keyring *keyring, struct error *err)
{
    struct outside_receipt receipt = {.path = path};
    AUTO_JSON *summary = receipt_check_file(path, keyring, (struct span){0}, &receipt.end, err);

    if (!summary)
        return -1;
    outside->receipts = mem_checked(reallocarray(outside->receipts, outside->receipt_count + 1, sizeof receipt));
    outside->receipts[outside->receipt_count++] = receipt;
    add(outside, &receipt.end.checkpoint, FROM_RECEIPT, path);
    return 0;
}

/* An event's hash covers all those before it in its chain, and the rest of the verification checks the hashes. */
static int find_receipt(const struct outside_receipt *receipt, const struct snapshot *snapshot,
                        struct findings *findings, struct error *err)
{
    struct span chain_id = {(const char *)receipt->end.run_id, UUID_BYTES};
    AUTO_ROWS *rows = db_query(snapshot->db, "select from runmoat_private.events where chain_id = $1 and hash = $2",
                               DB_ARGS(DB_BYTES(chain_id), DB_BYTES(SPAN_OF_HASH(receipt->end.last_event))), err);

    if (rows && PQntuples(rows) == 0)
        findings_fault(findings, chain_id, 0,
                       "the events in the receipt %s are not in the log: they were lost or rewritten", receipt->path);
    return rows ? 0 : -1;
}

/* The event that begins an epoch quotes the last checkpoint of the one before, which may never have been anchored. */
static int read_superseded(struct outside *outside, const struct snapshot *snapshot, const struct keyring *keyring,
                           struct error *err)
{
    AUTO_ROWS *rows =
        db_query(snapshot->db,
                 "select body from runmoat_private.events"
                 " where kind = 'epoch.began' and exists (select from runmoat_private.log where epoch > 1)",
                 DB_NO_ARGS, err);

    for (int row = 0; rows && row < PQntuples(rows); row++) {
        struct error ignored;
        AUTO_JSON *body = json_parse(PQgetvalue(rows, row, 0), &ignored);
        const char *note = json_string(body, "superseded");
        struct checkpoint checkpoint;

        if (note && checkpoint_open(span_of(note), keyring, &checkpoint, &ignored) == 0)
            add(outside, &checkpoint, FROM_EPOCH_EVENT, "the last checkpoint of an earlier epoch");
    }
    return rows ? 0 : -1;
}

/* A standby may simply not have received what the notary signed a moment ago. */
static int forget_notary_on_standby(struct outside *outside, const struct snapshot *snapshot, struct error *err)
{
    AUTO_ROWS *rows = db_query(snapshot->db, "select pg_is_in_recovery()", DB_NO_ARGS, err);

    for (size_t i = 0; rows && db_integer(rows, 0, 0) && i < outside->count; i++)
        if (outside->checkpoints[i].origin == FROM_NOTARY)
            outside->checkpoints[i] = outside->checkpoints[--outside->count];
    return rows ? 0 : -1;
}

static int compare(int64_t a, int64_t b)
{
    return (a > b) - (a < b);
}

static int by_epoch_then_size(const void *a, const void *b)
{
    const struct outside_checkpoint *x = a, *y = b;

    if (x->checkpoint.epoch != y->checkpoint.epoch)
        return compare(x->checkpoint.epoch, y->checkpoint.epoch);
    return x->checkpoint.size != y->checkpoint.size ? compare(x->checkpoint.size, y->checkpoint.size)
                                                    : compare(x->origin, y->origin);
}

/* Of equal ones an anchor comes first, since only the first contradiction is reported and an anchor's counts for most.
 */
static int by_size_then_newest(const void *a, const void *b)
{
    const struct outside_checkpoint *x = a, *y = b;

    if (x->checkpoint.size != y->checkpoint.size)
        return compare(x->checkpoint.size, y->checkpoint.size);
    return x->checkpoint.epoch != y->checkpoint.epoch ? compare(y->checkpoint.epoch, x->checkpoint.epoch)
                                                      : compare(y->origin, x->origin);
}

static void sort(struct outside *outside, int (*order)(const void *, const void *))
{
    if (outside->count > 0)
        qsort(outside->checkpoints, outside->count, sizeof *outside->checkpoints, order);
}

/* An epoch's first checkpoint says how much of the log a recovery kept. "before" is the last of the epoch before. */
static void note_epoch(const struct outside_checkpoint *before, const struct checkpoint *first,
                       struct findings *findings)
{
    int64_t lost = before->checkpoint.size - first->size;
    AUTO_BUF note = {0};

    buf_printf(&note, "Epoch %" PRId64 " began with %" PRId64 " events kept. ", first->epoch, first->size);
    if (lost > 0)
        buf_printf(&note, "An earlier epoch had %s %" PRId64 ", so up to %" PRId64 " events were lost.",
                   before->origin == FROM_ANCHOR ? "anchored" : "signed", before->checkpoint.size, lost);
    else
        buf_printf(&note,
                   "No checkpoint shows a loss, but verification cannot know of one that was signed and not kept.");
    findings->lost += lost > 0 ? lost : 0;
    json_append_string(findings->notes, note.data);
}

/* Only the notary knows what it has signed since its last anchor, and only if its folder is not behind the anchors. */
static void note_epochs_and_doubt(struct outside *outside, struct findings *findings)
{
    const struct outside_checkpoint *items = outside->checkpoints;
    bool notary_is_current = false;

    sort(outside, by_epoch_then_size);
    for (size_t i = 0; i < outside->count; i++) {
        const struct checkpoint *newest = &items[outside->count - 1].checkpoint;

        if (i > 0 && items[i].checkpoint.epoch > items[i - 1].checkpoint.epoch)
            note_epoch(&items[i - 1], &items[i].checkpoint, findings);
        if (items[i].origin == FROM_NOTARY)
            notary_is_current = items[i].checkpoint.epoch == newest->epoch && items[i].checkpoint.size == newest->size;
    }
    if (!notary_is_current)
        json_append_string(
            findings->notes,
            "Verification cannot know whether events were signed after the newest checkpoint that it has, "
            "and then lost, as by a restore. Run it on the notary's host, or pass that notary's "
            "last.checkpoint with --checkpoint.");
}

/* In order of size, a checkpoint that comes after a smaller one of a later epoch is of the part that was lost. */
static void set_aside_lost(struct outside *outside, struct findings *findings)
{
    struct checkpoint latest = {0};
    size_t kept = 0;

    sort(outside, by_size_then_newest);
    for (size_t i = 0; i < outside->count; i++) {
        struct outside_checkpoint item = outside->checkpoints[i];

        if (item.checkpoint.epoch > latest.epoch)
            latest = item.checkpoint;
        if (item.checkpoint.epoch == latest.epoch || item.checkpoint.size <= latest.size)
            outside->checkpoints[kept++] = item;
        else if (item.origin == FROM_USER)
            findings_fault(findings, NO_CHAIN, 0,
                           "the checkpoint %s is not in the log: it covers %" PRId64 " events, and epoch %" PRId64
                           " kept %" PRId64,
                           item.name, item.checkpoint.size, latest.epoch, latest.size);
    }
    outside->count = kept;
}

int outside_reconcile(struct outside *outside, const struct snapshot *snapshot, const struct keyring *keyring,
                      struct findings *findings, struct error *err)
{
    for (size_t i = 0; i < outside->receipt_count; i++)
        if (find_receipt(&outside->receipts[i], snapshot, findings, err) < 0)
            return -1;
    if (forget_notary_on_standby(outside, snapshot, err) < 0 || read_superseded(outside, snapshot, keyring, err) < 0)
        return -1;
    note_epochs_and_doubt(outside, findings);
    set_aside_lost(outside, findings);
    return 0;
}

void outside_free(struct outside *outside)
{
    free(outside->checkpoints);
    free(outside->receipts);
}
