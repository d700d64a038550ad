#include "audit/log_check.h"

#include "anchors/anchors.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define NO_CHAIN ((struct span){0})

struct reading {
    const struct keyring *keyring;
    struct anchored *anchored;
    struct findings *findings;
};

struct walk {
    const struct keyring *keyring;
    const struct anchored *anchored;
    struct findings *findings;
    struct tree tree;
    size_t next_anchor;
    struct rows stored;
    bool contradicted; /* one contradiction is reported: every later checkpoint would follow from it */
    /* The first leaf that no checkpoint has vouched for yet */
    char doubted_chain[UUID_BYTES];
    int64_t doubted_number, vouched;
};

static int read_anchor(void *owner, const struct anchor *anchor, struct error *err)
{
    struct reading *reading = owner;
    struct anchored *anchored = reading->anchored;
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
        anchored->items = mem_checked(reallocarray(anchored->items, anchored->count + 1, sizeof checkpoint));
        anchored->items[anchored->count++] = checkpoint;
    }
    return 0;
}

int log_check_read_anchors(const struct config *config, const struct keyring *keyring, struct anchored *out,
                           struct findings *findings, struct error *err)
{
    return anchors_each(config, "", read_anchor, &(struct reading){keyring, out, findings}, err);
}

static int by_size_then_newest(const void *a, const void *b)
{
    const struct checkpoint *x = a, *y = b;

    return x->size != y->size ? (x->size > y->size) - (x->size < y->size)
                              : (x->epoch < y->epoch) - (x->epoch > y->epoch);
}

/*
 * A later epoch's first anchor says how much of the log a recovery kept. In order of size, then, an anchor that comes
 * after a smaller one of a later epoch is of the part that was lost.
 */
static void set_aside_lost(struct anchored *anchored, struct findings *findings)
{
    struct checkpoint latest = {0};
    int64_t lost_up_to = 0;
    size_t kept = 0;

    if (anchored->count > 0)
        qsort(anchored->items, anchored->count, sizeof *anchored->items, by_size_then_newest);
    for (size_t i = 0; i < anchored->count; i++) {
        struct checkpoint anchor = anchored->items[i];

        if (anchor.epoch > latest.epoch)
            latest = anchor;
        if (anchor.epoch < latest.epoch && anchor.size > latest.size)
            lost_up_to = anchor.size;
        else
            anchored->items[kept++] = anchor;
    }
    anchored->count = kept;
    if (latest.epoch > 1) {
        AUTO_BUF note = {0};

        buf_printf(&note, "Epoch %" PRId64 " began with %" PRId64 " events kept.", latest.epoch, latest.size);
        if (lost_up_to > 0)
            buf_printf(&note, " An earlier epoch had anchored %" PRId64 "; those past what was kept are lost.",
                       lost_up_to);
        json_append_string(findings->notes, note.data);
    }
}

static void hold_to(struct walk *walk, const struct checkpoint *checkpoint, const char *what)
{
    int64_t size = (int64_t)walk->tree.size;

    if (walk->contradicted)
        return;
    walk->contradicted = checkpoint->size != size || !hash_equal(checkpoint->root, tree_root(&walk->tree));
    if (checkpoint->size > size)
        findings_fault(walk->findings, NO_CHAIN, 0,
                       "the log has %" PRId64 " events, but %s covers %" PRId64
                       ": its tail was cut, or the database was restored",
                       size, what, checkpoint->size);
    else if (walk->contradicted)
        findings_fault(walk->findings, (struct span){walk->doubted_chain, UUID_BYTES}, walk->doubted_number,
                       "the log was rewritten: this event, or one of the %" PRId64 " after it, differs from %s",
                       size - walk->vouched - 1, what);
    else
        walk->vouched = size;
}

/* Holds the tree to each checkpoint of at most this size that it has not yet been held to. */
static int hold_up_to(struct walk *walk, int64_t size, struct error *err)
{
    for (; walk->next_anchor < walk->anchored->count && walk->anchored->items[walk->next_anchor].size <= size;
         walk->next_anchor++) {
        hold_to(walk, &walk->anchored->items[walk->next_anchor], "an anchor");
        walk->findings->anchored = walk->vouched;
    }
    while (walk->stored.row && rows_integer(&walk->stored, 0) <= size) {
        struct checkpoint checkpoint;
        struct error why;

        if (checkpoint_open(rows_value(&walk->stored, 1), walk->keyring, &checkpoint, &why) < 0)
            findings_fault(walk->findings, NO_CHAIN, 0, "the stored checkpoint of size %" PRId64 " is bad: %s",
                           rows_integer(&walk->stored, 0), why.message);
        else
            hold_to(walk, &checkpoint, "a signed checkpoint");
        if (rows_next(&walk->stored, err) < 0)
            return -1;
    }
    return 0;
}

static void add_leaf(struct walk *walk, const struct rows *leaves, struct buf *nodes)
{
    struct span chain_id = rows_value(leaves, 1), stored = rows_value(leaves, 3);
    struct hash leaf = {0};

    if (walk->vouched == (int64_t)walk->tree.size && chain_id.length == UUID_BYTES) {
        memcpy(walk->doubted_chain, chain_id.data, UUID_BYTES);
        walk->doubted_number = rows_integer(leaves, 2);
    }
    hash_from_bytes((struct span){stored.data, stored.length < SHA256_BYTES ? 0 : SHA256_BYTES}, &leaf);
    nodes->length = 0;
    tree_add(&walk->tree, leaf, nodes);
    if (!walk->contradicted &&
        (rows_integer(leaves, 0) + 1 != (int64_t)walk->tree.size || !span_equal(buf_span(nodes), stored))) {
        walk->contradicted = true;
        findings_fault(walk->findings, chain_id, rows_integer(leaves, 2),
                       "the tree was altered at or just before this event, leaf %" PRId64, rows_integer(leaves, 0));
    }
}

static int check_identity(const struct snapshot *snapshot, const struct walk *walk, struct error *err)
{
    AUTO_ROWS *log =
        db_query(snapshot->db, "select installation::text, epoch from runmoat_private.log", DB_NO_ARGS, err);
    int64_t epoch = 1;

    if (!log)
        return -1;
    for (size_t i = 0; i < walk->anchored->count; i++)
        epoch = walk->anchored->items[i].epoch > epoch ? walk->anchored->items[i].epoch : epoch;
    if (PQntuples(log) != 1 || !span_is(db_value(log, 0, 0), walk->keyring->keys[0].installation))
        findings_fault(walk->findings, NO_CHAIN, 0, "the database is not the installation that the key is for");
    else if (db_integer(log, 0, 1) != epoch)
        findings_fault(walk->findings, NO_CHAIN, 0,
                       "the database is in epoch %" PRId64 ", but the anchors are in epoch %" PRId64,
                       db_integer(log, 0, 1), epoch);
    if (walk->anchored->count == 0)
        findings_fault(walk->findings, NO_CHAIN, 0,
                       "there is no anchor, so nothing holds the log against the database's owner");
    return 0;
}

static int walk_leaves(const struct snapshot *snapshot, struct walk *walk, struct error *err)
{
    AUTO_STREAM leaves = {0};
    AUTO_BUF nodes = {0};

    if (rows_open(&walk->stored, snapshot, "select size, note from runmoat_private.checkpoints order by size", err) <
            0 ||
        rows_open(&leaves, snapshot, "select index, chain_id, number, nodes from runmoat_private.leaves order by index",
                  err) < 0 ||
        rows_next(&walk->stored, err) < 0)
        return -1;
    for (;;) {
        if (hold_up_to(walk, (int64_t)walk->tree.size, err) < 0 || rows_next(&leaves, err) < 0)
            return -1;
        if (!leaves.row)
            return hold_up_to(walk, INT64_MAX, err);
        add_leaf(walk, &leaves, &nodes);
        findings_progress(walk->findings, "tree", ++walk->findings->sealed, 0);
    }
}

int log_check(const struct snapshot *snapshot, const struct keyring *keyring, struct anchored *anchored,
              struct findings *findings, struct error *err)
{
    struct walk walk = {.keyring = keyring, .anchored = anchored, .findings = findings};
    int result;

    set_aside_lost(anchored, findings);
    result = check_identity(snapshot, &walk, err) < 0 ? -1 : walk_leaves(snapshot, &walk, err);
    rows_close(&walk.stored);
    return result;
}
