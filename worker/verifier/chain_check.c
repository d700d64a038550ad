#include "verifier/chain_check.h"

#include "common/evidence/event.h"

#include <string.h>

/* From 1970 to 2000, where PostgreSQL's binary times count from. */
#define POSTGRES_EPOCH_US 946684800000000LL

static const char EVENTS[] = "select chain_id, number, at, kind, actor, body, previous_hash, hash"
                             "  from runmoat_private.events order by chain_id, number";

/* Where the log says that there is an event. A null leaf is one that waits to be sealed. The "+ 0" has the
 * leaves sorted, which is faster than fetching each through the index. */
static const char PLACES[] = "select chain_id, number + 0, substring(nodes for 32) from runmoat_private.leaves"
                             " union all select chain_id, number, null from runmoat_private.unsealed order by 1, 2";

static const char OWNERS[] = "select id, owner_id from runmoat_private.chains order by id";

/* How the current place compares with the current event. A stream that has ended comes last. */
static int compare_place(const struct chain_walk *walk)
{
    int order;

    if (!walk->places.row || !walk->events.row)
        return walk->places.row ? -1 : 1;
    order = span_compare(rows_value(&walk->places, 0), rows_value(&walk->events, 0));
    if (order != 0)
        return order;
    return (rows_integer(&walk->places, 1) > rows_integer(&walk->events, 1)) -
           (rows_integer(&walk->places, 1) < rows_integer(&walk->events, 1));
}

/* Reports the places that have no event: up to the current event, and with a story, only within its chain. */
static int skip_missing(struct chain_walk *walk, struct story *story, struct error *err)
{
    while (compare_place(walk) < 0 &&
           (!story || span_compare(rows_value(&walk->places, 0), buf_span(&story->id)) <= 0)) {
        if (story && rows_are_at(&walk->places, buf_span(&story->id)))
            story->broken = true;
        findings_fault(walk->findings, rows_value(&walk->places, 0), rows_integer(&walk->places, 1),
                       "the event is in the log, but has been deleted");
        if (rows_next(&walk->places, err) < 0)
            return -1;
    }
    return 0;
}

static const char *judge(const struct chain_walk *walk, const struct event *event, const struct story *story,
                         struct hash *last)
{
    struct hash hash = event_hash(event), before = *last;
    struct span leaf = compare_place(walk) == 0 ? rows_value(&walk->places, 2) : (struct span){0};

    *last = hash;
    if (!span_equal(SPAN_OF_HASH(hash), rows_value(&walk->events, 7)))
        return "the event does not match its hash";
    if (compare_place(walk) != 0)
        return "the event is not in the log: it was inserted or moved";
    hash = merkle_leaf(hash);
    if (leaf.data && !span_equal(leaf, SPAN_OF_HASH(hash)))
        return "the event differs from the one that was sealed";
    if (event->number != story->length + 1 || !hash_equal(event->previous, before))
        return "the event does not follow from the one before";
    return NULL;
}

/* Reads one chain. Only its first bad event is named, since the rest follow from that. */
static int read_chain(struct chain_walk *walk, struct story *story, struct error *err)
{
    struct hash last = {0};

    while (rows_are_at(&walk->events, buf_span(&story->id))) {
        struct event event = {buf_span(&story->id),
                              rows_integer(&walk->events, 1),
                              (int64_t)((uint64_t)rows_integer(&walk->events, 2) + POSTGRES_EPOCH_US),
                              rows_value(&walk->events, 3),
                              rows_value(&walk->events, 4),
                              rows_value(&walk->events, 5),
                              {{0}}};
        const char *fault;

        hash_from_bytes(rows_value(&walk->events, 6), &event.previous);
        if (skip_missing(walk, story, err) < 0)
            return -1;
        fault = judge(walk, &event, story, &last);
        if (fault && !story->broken)
            findings_fault(walk->findings, event.chain_id, event.number, "%s", fault);
        story->broken = story->broken || fault;
        story_add(story, &event);
        findings_progress(walk->findings, "events", ++walk->findings->events, walk->findings->sealed);
        if ((compare_place(walk) == 0 && rows_next(&walk->places, err) < 0) || rows_next(&walk->events, err) < 0)
            return -1;
    }
    return skip_missing(walk, story, err);
}

/* The owner decides who sees a chain, and which searches find it. */
static int check_owner(struct chain_walk *walk, const struct story *story, struct error *err)
{
    struct span id = buf_span(&story->id);

    if (rows_skip_to(&walk->owners, id, err) < 0)
        return -1;
    if (!story->broken && !(rows_are_at(&walk->owners, id) && story_is_by(story, rows_value(&walk->owners, 1))))
        findings_fault(walk->findings, id, 1, "the chain is not stored under the principal that began it");
    return 0;
}

int chain_check(struct chain_walk *walk, struct error *err)
{
    struct content *content = &walk->content;

    if (rows_next(&walk->events, err) < 0 || rows_next(&walk->places, err) < 0 || rows_next(&walk->owners, err) < 0 ||
        content_begin(content, err) < 0)
        return -1;
    while (walk->events.row) {
        struct story story = {0};
        int result;

        buf_add(&story.id, rows_value(&walk->events, 0));
        result = read_chain(walk, &story, err) < 0 || check_owner(walk, &story, err) < 0
                     ? -1
                     : content_check(content, &story, err);
        story_free(&story);
        if (result < 0)
            return -1;
    }
    return skip_missing(walk, NULL, err) < 0 ? -1 : content_check(content, NULL, err);
}

int chain_check_open(struct chain_walk *walk, const struct snapshot *snapshot, struct findings *findings,
                     struct error *err)
{
    *walk = (struct chain_walk){.findings = findings};
    if (content_open(&walk->content, snapshot, findings, err) < 0 ||
        rows_open(&walk->events, snapshot, EVENTS, err) < 0 || rows_open(&walk->places, snapshot, PLACES, err) < 0)
        return -1;
    return rows_open(&walk->owners, snapshot, OWNERS, err);
}

void chain_check_close(struct chain_walk *walk)
{
    rows_close(&walk->events);
    rows_close(&walk->places);
    rows_close(&walk->owners);
    content_close(&walk->content);
}
