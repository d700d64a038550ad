#include "verifier/chain_check.h"

#include "common/evidence/event.h"

/* From 1970 to 2000, where PostgreSQL's binary times count from. */
#define POSTGRES_EPOCH_US 946684800000000LL

static const char EVENTS[] =
    "select e.chain_id, e.number, e.at, e.kind, e.actor,"
    "       case when e.shared_id is null then e.body else left(e.body, -1) ||"
    "           (select s.text from runmoat_private.shared_members as s where s.id = e.shared_id limit 1) end,"
    "       e.previous_hash, e.hash"
    "  from runmoat_private.events as e order by e.chain_id, e.number";

/*
 * The events that the log says exist: those that are sealed, with their leaves, and those that wait to be, with null.
 * "+ 0" makes PostgreSQL sort the leaves, which is faster than fetching each through the index.
 */
static const char ENTRIES[] = "select chain_id, number + 0, substring(nodes for 32) from runmoat_private.leaves"
                              " union all select chain_id, number, null from runmoat_private.unsealed order by 1, 2";

/* The columns of those two. Both begin with CHAIN_ID and NUMBER. */
enum {
    CHAIN_ID,
    NUMBER,
    EVENT_TIME,
    EVENT_KIND,
    EVENT_ACTOR,
    EVENT_BODY,
    EVENT_PREVIOUS_HASH,
    EVENT_HASH,
    ENTRY_LEAF = 2
};

/* The chain that is being read. */
struct chain {
    struct buf id;
    int64_t length;
    bool broken; /* a fault has been found in it */
};

/* Orders the current log entry against the current event, as strcmp does. A query that has no more rows comes last. */
static int compare_entry(const struct chain_walk *walk)
{
    int order;

    if (!walk->entries.row || !walk->events.row)
        return walk->entries.row ? -1 : 1;
    order = span_compare(rows_value(&walk->entries, CHAIN_ID), rows_value(&walk->events, CHAIN_ID));
    if (order != 0)
        return order;
    return (rows_integer(&walk->entries, NUMBER) > rows_integer(&walk->events, NUMBER)) -
           (rows_integer(&walk->entries, NUMBER) < rows_integer(&walk->events, NUMBER));
}

/*
 * Reports the log entries before the current event: their events have been deleted. Given a chain, it stops at the
 * end of that chain.
 */
static int report_missing(struct chain_walk *walk, struct chain *chain, struct error *err)
{
    while (compare_entry(walk) < 0 &&
           (!chain || span_compare(rows_value(&walk->entries, CHAIN_ID), buf_span(&chain->id)) <= 0)) {
        if (chain && rows_are_at(&walk->entries, buf_span(&chain->id)))
            chain->broken = true;
        findings_fault(walk->findings, rows_value(&walk->entries, CHAIN_ID), rows_integer(&walk->entries, NUMBER),
                       "the event is in the log, but has been deleted");
        if (rows_next(&walk->entries, err) < 0)
            return -1;
    }
    return 0;
}

/* Returns what is wrong with the current event, or NULL. *last is the previous event's hash, and becomes this one's. */
static const char *find_fault(const struct chain_walk *walk, const struct event *event, const struct chain *chain,
                              struct hash *last)
{
    struct hash hash = event_hash(event), before = *last;
    struct span leaf = compare_entry(walk) == 0 ? rows_value(&walk->entries, ENTRY_LEAF) : (struct span){0};

    *last = hash;
    if (!span_equal(SPAN_OF_HASH(hash), rows_value(&walk->events, EVENT_HASH)))
        return "the event does not match its hash";
    if (compare_entry(walk) != 0)
        return "the event is not in the log: it was inserted or moved";
    hash = merkle_leaf(hash);
    if (leaf.data && !span_equal(leaf, SPAN_OF_HASH(hash)))
        return "the event differs from the one that was sealed";
    if (event->number != chain->length + 1 || !hash_equal(event->previous, before))
        return "the event does not follow from the one before";
    return NULL;
}

/* Reads one chain. Only its first bad event is named, since the rest follow from that. */
static int read_chain(struct chain_walk *walk, struct chain *chain, struct error *err)
{
    struct hash last = {0};

    while (rows_are_at(&walk->events, buf_span(&chain->id))) {
        struct event event = {buf_span(&chain->id),
                              rows_integer(&walk->events, NUMBER),
                              (int64_t)((uint64_t)rows_integer(&walk->events, EVENT_TIME) + POSTGRES_EPOCH_US),
                              rows_value(&walk->events, EVENT_KIND),
                              rows_value(&walk->events, EVENT_ACTOR),
                              rows_value(&walk->events, EVENT_BODY),
                              {{0}}};
        const char *fault;

        hash_from_bytes(rows_value(&walk->events, EVENT_PREVIOUS_HASH), &event.previous);
        if (report_missing(walk, chain, err) < 0)
            return -1;
        fault = find_fault(walk, &event, chain, &last);
        if (fault && !chain->broken)
            findings_fault(walk->findings, event.chain_id, event.number, "%s", fault);
        chain->broken = chain->broken || fault;
        chain->length = event.number > 0 ? event.number : chain->length + 1;
        walk->findings->runs += event.number == 1 && span_starts(event.kind, "run.");
        findings_progress(walk->findings, "events", ++walk->findings->events, walk->findings->sealed);
        if ((compare_entry(walk) == 0 && rows_next(&walk->entries, err) < 0) || rows_next(&walk->events, err) < 0)
            return -1;
    }
    return report_missing(walk, chain, err);
}

int chain_check(struct chain_walk *walk, struct error *err)
{
    if (rows_next(&walk->events, err) < 0 || rows_next(&walk->entries, err) < 0)
        return -1;
    while (walk->events.row) {
        struct chain chain = {0};
        int result;

        buf_add(&chain.id, rows_value(&walk->events, CHAIN_ID));
        result = read_chain(walk, &chain, err);
        buf_free(&chain.id);
        if (result < 0)
            return -1;
    }
    return report_missing(walk, NULL, err);
}

int chain_check_open(struct chain_walk *walk, const struct snapshot *snapshot, struct findings *findings,
                     struct error *err)
{
    *walk = (struct chain_walk){.findings = findings};
    return rows_open(&walk->events, snapshot, EVENTS, err) < 0 ? -1 : rows_open(&walk->entries, snapshot, ENTRIES, err);
}

void chain_check_close(struct chain_walk *walk)
{
    rows_close(&walk->events);
    rows_close(&walk->entries);
}
