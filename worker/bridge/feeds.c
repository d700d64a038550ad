#include "bridge/feeds.h"

#include "common/db/rounds.h"
#include "common/text.h"

#include <stdlib.h>
#include <string.h>

/* How often timeouts are checked, and the credentials of viewers that have no new output. */
#define CHECK_MS 1000
#define CLOSE_RESTARTING 1012
#define ID_LEADING_DIGITS 8 /* in a UUID, before its first dash */

/* The columns of runmoat_bridge.read. */
enum {
    FEED,
    VIEWER,
    MESSAGES,
    CURSOR,
    STATE,
    MORE,
    CLOSE_CODE,
    PRINCIPAL_ID
};

/*
 * A viewer that takes part in the round in flight. feed and secret are its places, from 1, in the list of feeds that
 * was sent and in that feed's list of credentials. The rows that come back name it by them.
 */
struct reader {
    struct viewer *viewer;
    int feed, secret;
};

struct feeds {
    uv_timer_t timer;
    struct rounds *rounds;
    TAILQ_HEAD(, viewer) viewers;
    size_t count;
    struct reader *readers; /* sorted by feed, and then by secret */
    size_t reader_count;
    bool check_all; /* the next round is to check every credential, even with nothing to send */
    unsigned round_number;
};

/*
 * runmoat_bridge.read stops after so many bytes, so in a fixed order the last feeds could starve. The order therefore
 * changes with each round: the comparison starts at another digit of the ids, and reverses after each cycle.
 */
static int compare_feeds(const struct viewer *a, const struct viewer *b, unsigned round_number)
{
    size_t from = round_number % ID_LEADING_DIGITS;
    const char *a_principal = a->holding.share->principal_id, *b_principal = b->holding.share->principal_id;
    int order = strcmp(a_principal + from, b_principal + from); /* an id that is empty is all NULs */

    order = order ? order : strcmp(a_principal, b_principal);
    order = order ? order : strcmp(a->run_id + from, b->run_id + from);
    order = order ? order : strcmp(a->run_id, b->run_id);
    order = order ? order : strcmp(a->cursor, b->cursor);
    order = order ? order : strcmp(a->state, b->state);
    return round_number / ID_LEADING_DIGITS % 2 ? -order : order;
}

static int compare_readers(const void *first, const void *second, void *round_number)
{
    const struct viewer *a = ((const struct reader *)first)->viewer, *b = ((const struct reader *)second)->viewer;
    int order = compare_feeds(a, b, *(unsigned *)round_number);

    return order ? order : strcmp(a->secret, b->secret);
}

/* Numbers the sorted readers, and returns the list of feeds that runmoat_bridge.read takes. */
static char *number_readers(struct feeds *feeds)
{
    AUTO_JSON *list = cJSON_CreateArray();
    cJSON *secrets = NULL;
    struct reader last = {0};

    for (struct reader *reader = feeds->readers; reader < feeds->readers + feeds->reader_count; last = *reader++) {
        bool new_feed = !last.viewer || compare_feeds(last.viewer, reader->viewer, 0) != 0;
        bool new_secret = new_feed || strcmp(last.viewer->secret, reader->viewer->secret) != 0;

        reader->feed = last.feed + new_feed;
        reader->secret = new_feed ? 1 : last.secret + new_secret;
        if (new_feed) {
            cJSON *feed = json_append_object(list);

            if (reader->viewer->holding.share->principal_id[0])
                cJSON_AddStringToObject(feed, "principal", reader->viewer->holding.share->principal_id);
            cJSON_AddStringToObject(feed, "run", reader->viewer->run_id);
            cJSON_AddStringToObject(feed, "cursor", reader->viewer->cursor);
            cJSON_AddStringToObject(feed, "state", reader->viewer->state);
            secrets = cJSON_AddArrayToObject(feed, "viewers");
        }
        if (new_secret)
            json_append_string(secrets, reader->viewer->secret);
    }
    return json_print(list);
}

static void send_round(void *owner)
{
    struct feeds *feeds = owner;
    AUTO_FREE char *feeds_json = NULL;
    struct viewer *viewer;

    feeds->readers = mem_checked(reallocarray(feeds->readers, feeds->count + 1, sizeof *feeds->readers));
    TAILQ_FOREACH (viewer, &feeds->viewers, link)
        if (viewer_is_ready(viewer) && holding_has_room(&viewer->holding, viewer->wanted_bytes)) {
            viewer->in_round = true;
            feeds->readers[feeds->reader_count++].viewer = viewer;
        }
    if (feeds->reader_count == 0)
        return;
    feeds->round_number++;
    qsort_r(feeds->readers, feeds->reader_count, sizeof *feeds->readers, compare_readers, &feeds->round_number);
    feeds_json = number_readers(feeds);
    rounds_send(feeds->rounds,
                "select feed, viewer, messages, cursor, state, more, close_code, principal_id "
                "from runmoat_bridge.read($1, $2)",
                DB_ARGS(DB_TEXT(feeds_json), DB_TEXT(feeds->check_all ? "t" : "f")));
    feeds->check_all = false;
}

/*
 * Rows first to end - 1 are those of this reader's feed. A row whose VIEWER is set is for the viewers with that
 * credential: it either refuses them, or says whose they are. The last row may have no VIEWER: it holds the new
 * messages, for every viewer that has not been refused. One that has no room for them is given them in a later round.
 */
static void deliver(const struct reader *reader, const PGresult *rows, int first, int end)
{
    struct viewer *viewer = reader->viewer;
    int own = first, shared = end - 1;
    struct span messages = db_value(rows, shared, MESSAGES);

    while (own < end && db_integer(rows, own, VIEWER) != reader->secret)
        own++;
    if (own < end && db_integer(rows, own, CLOSE_CODE)) {
        shares_remember(viewer->holding.shares, viewer->secret, NULL);
        viewer_send(viewer, db_value(rows, own, MESSAGES));
        viewer->close_code = (int)db_integer(rows, own, CLOSE_CODE);
    } else if (own < end) {
        shares_remember(viewer->holding.shares, viewer->secret, PQgetvalue(rows, own, PRINCIPAL_ID));
        viewer_identify(viewer);
    } else if (db_integer(rows, shared, VIEWER) != 0 || viewer->close_code) {
        return;
    } else if (!holding_has_room(&viewer->holding, messages.length)) {
        viewer->wanted_bytes = messages.length;
    } else {
        viewer->wanted_bytes = 0;
        viewer_send(viewer, messages);
        text_copy(viewer->cursor, sizeof viewer->cursor, PQgetvalue(rows, shared, CURSOR));
        text_copy(viewer->state, sizeof viewer->state, PQgetvalue(rows, shared, STATE));
        viewer->close_code = (int)db_integer(rows, shared, CLOSE_CODE);
    }
    viewer_flush(viewer);
}

static void release_readers(struct feeds *feeds)
{
    for (size_t i = 0; i < feeds->reader_count; i++) {
        feeds->readers[i].viewer->in_round = false;
        if (feeds->readers[i].viewer->ended)
            viewer_end(feeds->readers[i].viewer);
    }
    feeds->reader_count = 0;
}

static bool deliver_round(void *owner, const PGresult *rows)
{
    struct feeds *feeds = owner;
    const struct reader *reader = feeds->readers, *readers_end = reader + feeds->reader_count;
    int count = rows ? PQntuples(rows) : 0;

    for (int first = 0, end = 0; first < count; first = end) {
        int64_t feed = db_integer(rows, first, FEED);

        while (end < count && db_integer(rows, end, FEED) == feed)
            end++;
        for (; reader < readers_end && reader->feed <= feed; reader++)
            if (reader->feed == feed && !reader->viewer->ended)
                deliver(reader, rows, first, end);
        if (db_integer(rows, end - 1, MORE))
            rounds_wake(feeds->rounds);
    }
    release_readers(feeds);
    return count > 0;
}

static void on_timer(uv_timer_t *timer)
{
    struct feeds *feeds = timer->data;

    for (struct viewer *viewer = TAILQ_FIRST(&feeds->viewers), *next; viewer; viewer = next) {
        next = TAILQ_NEXT(viewer, link);
        viewer_check_timeouts(viewer);
    }
    feeds->check_all = true;
    rounds_wake(feeds->rounds);
}

struct feeds *feeds_open(uv_loop_t *loop, const char *database_url)
{
    static const struct rounds_events events = {send_round, deliver_round};
    struct feeds *feeds = mem_zeroed(sizeof *feeds);

    TAILQ_INIT(&feeds->viewers);
    uv_timer_init(loop, &feeds->timer);
    feeds->timer.data = feeds;
    feeds->rounds =
        rounds_open(loop, database_url, "runmoat bridge", DB_SERVICE_SESSION "; listen runmoat_output", &events, feeds);
    return feeds;
}

static void on_viewer_ready(void *owner)
{
    struct feeds *feeds = owner;

    rounds_wake(feeds->rounds);
}

static void on_viewer_ended(void *owner, struct viewer *viewer)
{
    struct feeds *feeds = owner;

    TAILQ_REMOVE(&feeds->viewers, viewer, link);
    if (--feeds->count == 0)
        uv_timer_stop(&feeds->timer);
}

void feeds_add(struct feeds *feeds, struct viewer *viewer)
{
    static const struct viewer_events events = {on_viewer_ready, on_viewer_ended};

    TAILQ_INSERT_TAIL(&feeds->viewers, viewer, link);
    if (feeds->count++ == 0)
        uv_timer_start(&feeds->timer, on_timer, CHECK_MS, CHECK_MS);
    rounds_wake(feeds->rounds);
    viewer_start(viewer, feeds->timer.loop, &events, feeds);
}

static void free_feeds(uv_handle_t *handle)
{
    struct feeds *feeds = handle->data;

    free(feeds->readers);
    free(feeds);
}

void feeds_close(struct feeds *feeds)
{
    rounds_close(feeds->rounds);
    release_readers(feeds);
    for (struct viewer *viewer = TAILQ_FIRST(&feeds->viewers), *next; viewer; viewer = next) {
        next = TAILQ_NEXT(viewer, link);
        viewer->close_code = viewer->close_code ? viewer->close_code : CLOSE_RESTARTING;
        viewer_flush(viewer);
        if (!viewer->ended)
            viewer_end(viewer);
    }
    uv_close((uv_handle_t *)&feeds->timer, free_feeds);
}
