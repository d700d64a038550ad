#include "bridge/feeds.h"

#include "common/db/rounds.h"
#include "common/text.h"

#include <stdlib.h>
#include <string.h>

/* Also how soon a quiet viewer loses a credential that has been revoked. */
#define TEND_MS 1000
#define CLOSE_RESTARTING 1012
#define FIRST_REFUSAL 4000

/* The columns of runmoat_bridge.read. */
enum {
    FEED,
    VIEWER,
    MESSAGES,
    CURSOR,
    STATE,
    MORE,
    CLOSE_CODE
};

/* A viewer in the round that is in flight, with its numbers in the question, from 1. */
struct seat {
    struct viewer *viewer;
    int feed, secret;
};

struct feeds {
    uv_timer_t timer;
    struct rounds *rounds;
    TAILQ_HEAD(, viewer) viewers;
    size_t count;
    struct seat *seats; /* by feed, and then by secret */
    size_t seat_count;
    bool check_all;
    unsigned turn;
};

/* A round stops at a size, so the order of the feeds changes from one to the next. */
static int compare_feeds(const struct viewer *a, const struct viewer *b, unsigned turn)
{
    size_t from = turn % 8;
    int order = strcmp(a->run_id + from, b->run_id + from);

    order = order ? order : strcmp(a->run_id, b->run_id);
    order = order ? order : strcmp(a->cursor, b->cursor);
    order = order ? order : strcmp(a->state, b->state);
    return turn & 8 ? -order : order;
}

static int compare_seats(const void *first, const void *second, void *turn)
{
    const struct viewer *a = ((const struct seat *)first)->viewer, *b = ((const struct seat *)second)->viewer;
    int order = compare_feeds(a, b, *(unsigned *)turn);

    return order ? order : strcmp(a->secret, b->secret);
}

static char *number_seats(struct feeds *feeds)
{
    AUTO_JSON *list = cJSON_CreateArray();
    cJSON *secrets = NULL;
    struct seat last = {0};

    for (struct seat *seat = feeds->seats; seat < feeds->seats + feeds->seat_count; last = *seat++) {
        bool new_feed = !last.viewer || compare_feeds(last.viewer, seat->viewer, 0) != 0;
        bool new_secret = new_feed || strcmp(last.viewer->secret, seat->viewer->secret) != 0;

        seat->feed = last.feed + new_feed;
        seat->secret = new_feed ? 1 : last.secret + new_secret;
        if (new_feed) {
            cJSON *feed = json_append_object(list);

            cJSON_AddStringToObject(feed, "run", seat->viewer->run_id);
            cJSON_AddStringToObject(feed, "cursor", seat->viewer->cursor);
            cJSON_AddStringToObject(feed, "state", seat->viewer->state);
            secrets = cJSON_AddArrayToObject(feed, "viewers");
        }
        if (new_secret)
            json_append_string(secrets, seat->viewer->secret);
    }
    return json_print(list);
}

static void ask(void *owner)
{
    struct feeds *feeds = owner;
    AUTO_FREE char *question = NULL;
    struct viewer *viewer;

    feeds->seats = mem_checked(reallocarray(feeds->seats, feeds->count + 1, sizeof *feeds->seats));
    TAILQ_FOREACH (viewer, &feeds->viewers, link)
        if (viewer_is_ready(viewer)) {
            viewer->held = true;
            feeds->seats[feeds->seat_count++].viewer = viewer;
        }
    if (feeds->seat_count == 0)
        return;
    feeds->turn++;
    qsort_r(feeds->seats, feeds->seat_count, sizeof *feeds->seats, compare_seats, &feeds->turn);
    question = number_seats(feeds);
    rounds_send(feeds->rounds,
                "select feed, viewer, messages, cursor, state, more, close_code from runmoat_bridge.read($1, $2)",
                DB_ARGS(DB_TEXT(question), DB_TEXT(feeds->check_all ? "t" : "f")));
    feeds->check_all = false;
}

/* The rows from first to end are the seat's feed's: some for one viewer each, and last, perhaps one for all. */
static void deliver(const struct seat *seat, const PGresult *rows, int first, int end)
{
    struct viewer *viewer = seat->viewer;
    int own = first, shared = end - 1;

    while (own < end && db_integer(rows, own, VIEWER) != seat->secret)
        own++;
    if (db_integer(rows, shared, VIEWER) == 0 && (own == end || db_integer(rows, own, CLOSE_CODE) < FIRST_REFUSAL)) {
        viewer_send(viewer, db_value(rows, shared, MESSAGES));
        text_copy(viewer->cursor, sizeof viewer->cursor, PQgetvalue(rows, shared, CURSOR));
        text_copy(viewer->state, sizeof viewer->state, PQgetvalue(rows, shared, STATE));
    }
    if (own < end) {
        viewer_send(viewer, db_value(rows, own, MESSAGES));
        viewer->close_code = (int)db_integer(rows, own, CLOSE_CODE);
    }
    viewer_flush(viewer);
}

static void release_seats(struct feeds *feeds)
{
    for (size_t i = 0; i < feeds->seat_count; i++) {
        feeds->seats[i].viewer->held = false;
        if (feeds->seats[i].viewer->ended)
            viewer_end(feeds->seats[i].viewer);
    }
    feeds->seat_count = 0;
}

static bool answer(void *owner, const PGresult *rows)
{
    struct feeds *feeds = owner;
    const struct seat *seat = feeds->seats, *seats_end = seat + feeds->seat_count;
    int count = rows ? PQntuples(rows) : 0;

    for (int first = 0, end = 0; first < count; first = end) {
        int64_t feed = db_integer(rows, first, FEED);

        while (end < count && db_integer(rows, end, FEED) == feed)
            end++;
        for (; seat < seats_end && seat->feed <= feed; seat++)
            if (seat->feed == feed && !seat->viewer->ended)
                deliver(seat, rows, first, end);
        if (db_integer(rows, end - 1, MORE))
            rounds_wake(feeds->rounds);
    }
    release_seats(feeds);
    return count > 0;
}

static void on_timer(uv_timer_t *timer)
{
    struct feeds *feeds = timer->data;

    for (struct viewer *viewer = TAILQ_FIRST(&feeds->viewers), *next; viewer; viewer = next) {
        next = TAILQ_NEXT(viewer, link);
        viewer_tend(viewer);
    }
    feeds->check_all = true;
    rounds_wake(feeds->rounds);
}

struct feeds *feeds_open(uv_loop_t *loop, const char *database_url)
{
    static const struct rounds_events events = {ask, answer};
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
        uv_timer_start(&feeds->timer, on_timer, TEND_MS, TEND_MS);
    rounds_wake(feeds->rounds);
    viewer_start(viewer, feeds->timer.loop, &events, feeds);
}

static void free_feeds(uv_handle_t *handle)
{
    struct feeds *feeds = handle->data;

    free(feeds->seats);
    free(feeds);
}

void feeds_close(struct feeds *feeds)
{
    rounds_close(feeds->rounds);
    release_seats(feeds);
    for (struct viewer *viewer = TAILQ_FIRST(&feeds->viewers), *next; viewer; viewer = next) {
        next = TAILQ_NEXT(viewer, link);
        viewer->close_code = viewer->close_code ? viewer->close_code : CLOSE_RESTARTING;
        viewer_flush(viewer);
        if (!viewer->ended)
            viewer_end(viewer);
    }
    uv_close((uv_handle_t *)&feeds->timer, free_feeds);
}
