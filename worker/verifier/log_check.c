#include "verifier/log_check.h"

#include <inttypes.h>
#include <string.h>

struct walk {
    const struct keyring *keyring;
    const struct outside *outside;
    struct findings *findings;
    struct tree tree;
    size_t next_outside;
    struct rows stored;
    bool contradicted; /* one contradiction is reported: every later checkpoint would follow from it */
    /* The first leaf that no checkpoint has vouched for yet */
    char doubted_chain[UUID_BYTES];
    int64_t doubted_number, vouched;
};

/* With always, it is reported even though an earlier contradiction has been. */
static void hold_to(struct walk *walk, const struct checkpoint *checkpoint, const char *what, bool always)
{
    int64_t size = (int64_t)walk->tree.size;

    if (checkpoint->size == size && hash_equal(checkpoint->root, tree_root(&walk->tree))) {
        walk->vouched = walk->contradicted ? walk->vouched : size;
        return;
    }
    if (walk->contradicted && !always)
        return;
    walk->contradicted = true;
    if (checkpoint->size > size)
        findings_fault(walk->findings, NO_CHAIN, 0,
                       "the log has %" PRId64 " events, but %s covers %" PRId64
                       ": its tail was cut, or the database was restored",
                       size, what, checkpoint->size);
    else
        findings_fault(walk->findings, (struct span){walk->doubted_chain, UUID_BYTES}, walk->doubted_number,
                       "the log was rewritten: this event, or one of the %" PRId64 " after it, differs from %s",
                       size - walk->vouched - 1, what);
}

/* Holds the tree to each checkpoint of at most this size that it has not yet been held to. */
static int hold_up_to(struct walk *walk, int64_t size, struct error *err)
{
    for (; walk->next_outside < walk->outside->count; walk->next_outside++) {
        const struct outside_checkpoint *item = &walk->outside->checkpoints[walk->next_outside];

        if (item->checkpoint.size > size)
            break;
        hold_to(walk, &item->checkpoint, item->name, item->origin == FROM_USER);
        if (item->origin == FROM_ANCHOR)
            walk->findings->anchored = walk->vouched;
    }
    while (walk->stored.row && rows_integer(&walk->stored, 0) <= size) {
        struct checkpoint checkpoint;
        struct error why;

        if (checkpoint_open(rows_value(&walk->stored, 1), walk->keyring, &checkpoint, &why) < 0)
            findings_fault(walk->findings, NO_CHAIN, 0, "the stored checkpoint of size %" PRId64 " is bad: %s",
                           rows_integer(&walk->stored, 0), why.message);
        else
            hold_to(walk, &checkpoint, "a signed checkpoint", false);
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
    bool anchored = false;
    int64_t epoch = 1;

    if (!log)
        return -1;
    for (size_t i = 0; i < walk->outside->count; i++) {
        const struct outside_checkpoint *item = &walk->outside->checkpoints[i];

        epoch = item->checkpoint.epoch > epoch ? item->checkpoint.epoch : epoch;
        anchored = anchored || item->origin == FROM_ANCHOR;
    }
    if (PQntuples(log) != 1 || !span_is(db_value(log, 0, 0), walk->keyring->keys[0].installation))
        findings_fault(walk->findings, NO_CHAIN, 0, "the database is not the installation that the key is for");
    else if (db_integer(log, 0, 1) != epoch)
        findings_fault(walk->findings, NO_CHAIN, 0,
                       "the database is in epoch %" PRId64 ", but the anchors are in epoch %" PRId64,
                       db_integer(log, 0, 1), epoch);
    if (!anchored)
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

int log_check(const struct snapshot *snapshot, const struct keyring *keyring, struct outside *outside,
              struct findings *findings, struct error *err)
{
    struct walk walk = {.keyring = keyring, .outside = outside, .findings = findings};
    int result;

    if (outside_reconcile(outside, snapshot, keyring, findings, err) < 0)
        return -1;
    result = check_identity(snapshot, &walk, err) < 0 ? -1 : walk_leaves(snapshot, &walk, err);
    rows_close(&walk.stored);
    return result;
}
