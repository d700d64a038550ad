#include "common/db/link.h"

#include "common/log.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#define CONNECT_TIMEOUT_MS 10000
#define STATEMENT_TIMEOUT_MS 60000
#define FIRST_RETRY_MS 50
#define RETRY_DOUBLINGS 5
#define LONGEST_RETRY_MS 2000
#define FAILURES_PER_LOG_LINE 30

/* SQLSTATEs after which the connection is of no more use. */
#define SERVER_GOING_AWAY_PREFIX "57P"
#define READ_ONLY_TRANSACTION "25006" /* the server has become a standby */

enum state {
    DOWN,
    CONNECTING,
    SETTING_UP,
    IDLE,
    BUSY
};

/* libpq may close its socket at any call, so the loop watches a duplicate. */
struct watch {
    uv_poll_t poll;
    int fd;
};

/* One step of connecting. libpq blocks in it to look up a name, so it is taken on one of the loop's threads. */
struct step {
    uv_work_t work;
    struct link *link; /* NULL if that has been closed meanwhile */
    char *url;         /* NULL but for the first step */
    const char *name;
    unsigned rotation;
    PGconn *db;
    PostgresPollingStatusType status;
    uv_sem_t taken; /* posted when the thread has done with it */
};

struct link {
    uv_timer_t timer; /* while DOWN, the next try; otherwise a deadline */
    const char *url, *name, *setup;
    const struct link_events *events;
    void *owner;
    enum state state;
    PGconn *db;
    struct step *step; /* while there is one, it has the connection */
    struct watch *watch;
    PGresult *rows;
    link_reply *reply;
    int failures;
    unsigned connect_timeouts; /* each makes the next try begin with the next host */
};

static void on_socket(uv_poll_t *poll, int status, int events);
static void on_timer(uv_timer_t *timer);

static void free_handle(uv_handle_t *handle)
{
    free(handle);
}

static void unwatch(struct link *link)
{
    if (!link->watch)
        return;
    uv_close((uv_handle_t *)&link->watch->poll, free_handle);
    close(link->watch->fd);
    link->watch = NULL;
}

static void disconnect(struct link *link)
{
    unwatch(link);
    db_release(&link->rows);
    db_close(&link->db);
    link->state = DOWN;
}

static void fail(struct link *link, const char *why)
{
    link_reply *reply = link->state == BUSY ? link->reply : NULL;
    int longest = link->failures < RETRY_DOUBLINGS ? FIRST_RETRY_MS << link->failures : LONGEST_RETRY_MS;
    struct error err;

    if (why)
        error_set(&err, "%s", why);
    else
        db_check(link->db, NULL, &err);
    error_wrap(&err, "no connection to the database");
    if (link->failures++ % FAILURES_PER_LOG_LINE == 0)
        log_error(&err);
    disconnect(link);
    /* The jitter keeps a fleet from reconnecting all at once. */
    uv_timer_start(&link->timer, on_timer, (uint64_t)longest / 2 + uv_hrtime() % (uint64_t)(longest / 2), 0);
    if (reply)
        reply(link->owner, NULL, &err);
}

static bool watch(struct link *link, int events)
{
    if (!link->watch) {
        int fd = fcntl(PQsocket(link->db), F_DUPFD_CLOEXEC, 3);

        if (fd < 0)
            return false;
        link->watch = mem_zeroed(sizeof *link->watch);
        link->watch->fd = fd;
        uv_poll_init(link->timer.loop, &link->watch->poll, fd);
        link->watch->poll.data = link;
    }
    return uv_poll_start(&link->watch->poll, events, on_socket) == 0;
}

static bool flush(struct link *link)
{
    int result = PQflush(link->db);

    return result >= 0 && watch(link, result > 0 ? UV_READABLE | UV_WRITABLE : UV_READABLE);
}

static void stepping(uv_work_t *work)
{
    struct step *step = (struct step *)work;

    if (step->url) {
        step->db = db_start(step->url, step->name, step->rotation);
        db_log_notices(step->db);
        step->status = PQstatus(step->db) == CONNECTION_BAD ? PGRES_POLLING_FAILED : PGRES_POLLING_WRITING;
    } else {
        step->status = PQconnectPoll(step->db);
    }
    uv_sem_post(&step->taken);
}

static void after_step(uv_work_t *work, int status)
{
    AUTO_FREE struct step *step = (struct step *)work;
    struct link *link = step->link;
    bool good = step->status != PGRES_POLLING_FAILED;

    free(step->url);
    uv_sem_destroy(&step->taken);
    if (!link) {
        db_close(&step->db);
        return;
    }
    link->step = NULL;
    link->db = step->db;
    if (step->status == PGRES_POLLING_OK) {
        link->state = SETTING_UP;
        good = PQsetnonblocking(link->db, 1) == 0 && PQsendQuery(link->db, link->setup) && flush(link);
    } else if (good) {
        good = watch(link, step->status == PGRES_POLLING_READING ? UV_READABLE : UV_WRITABLE);
    }
    if (!good)
        fail(link, NULL);
    else if (!uv_is_active((uv_handle_t *)&link->timer))
        on_timer(&link->timer); /* its time ran out during the step */
}

static void continue_connecting(struct link *link)
{
    unwatch(link);
    link->step = mem_zeroed(sizeof *link->step);
    *link->step = (struct step){.link = link,
                                .url = link->db ? NULL : mem_string(link->url),
                                .name = link->name,
                                .rotation = link->connect_timeouts,
                                .db = link->db};
    link->db = NULL;
    uv_sem_init(&link->step->taken, 0);
    uv_queue_work(link->timer.loop, &link->step->work, stepping, after_step);
}

static void finish_statement(struct link *link)
{
    AUTO_ROWS *rows = link->rows;
    bool was_setup = link->state == SETTING_UP;
    struct error err;
    bool good = db_check(link->db, rows, &err) == 0;

    link->rows = NULL;
    if (!good && (was_setup || PQstatus(link->db) != CONNECTION_OK ||
                  span_starts(span_of(err.sqlstate), SERVER_GOING_AWAY_PREFIX) ||
                  span_is(span_of(err.sqlstate), READ_ONLY_TRANSACTION))) {
        fail(link, err.message);
        return;
    }
    if (was_setup && link->failures > 0)
        log_info("connected to the database");
    link->failures = 0;
    link->state = IDLE;
    uv_timer_stop(&link->timer);
    if (!was_setup)
        link->reply(link->owner, good ? rows : NULL, good ? NULL : &err);
    if (link->state == IDLE)
        link->events->idle(link->owner);
}

static void on_socket(uv_poll_t *poll, int status, int events)
{
    struct link *link = poll->data;

    if (link->state == CONNECTING) {
        continue_connecting(link);
        return;
    }
    if (!PQconsumeInput(link->db) || !flush(link)) {
        fail(link, NULL);
        return;
    }
    while (link->state >= SETTING_UP && link->state != IDLE && !PQisBusy(link->db)) {
        PGresult *next = PQgetResult(link->db);

        if (next) {
            PQclear(link->rows);
            link->rows = next;
        } else {
            finish_statement(link);
        }
    }
    for (PGnotify *notice; link->db && (notice = PQnotifies(link->db)); PQfreemem(notice))
        if (link->events->notified)
            link->events->notified(link->owner, notice->relname);
}

static void on_timer(uv_timer_t *timer)
{
    struct link *link = timer->data;

    if (link->step)
        return;
    if (link->state != DOWN) {
        struct error tried = {0};

        /* While it connects, libpq's message has the hosts that failed, and ends with the name of the present one. */
        if (link->state == CONNECTING)
            db_check(link->db, NULL, &tried);
        AUTO_FREE char *why = mem_printf("%sit did not answer in time", tried.message);

        link->connect_timeouts += link->state == CONNECTING;
        fail(link, PQstatus(link->db) == CONNECTION_BAD ? NULL : why);
        return;
    }
    link->state = CONNECTING;
    uv_timer_start(timer, on_timer, CONNECT_TIMEOUT_MS, 0);
    continue_connecting(link);
}

struct link *link_open(uv_loop_t *loop, const char *url, const char *name, const char *setup,
                       const struct link_events *events, void *owner)
{
    struct link *link = mem_zeroed(sizeof *link);

    *link = (struct link){.url = url, .name = name, .setup = setup, .events = events, .owner = owner};
    uv_timer_init(loop, &link->timer);
    link->timer.data = link;
    uv_timer_start(&link->timer, on_timer, 0, 0);
    return link;
}

bool link_is_idle(const struct link *link)
{
    return link->state == IDLE;
}

bool link_is_failing(const struct link *link)
{
    return link->failures > 0 && link->state != IDLE && link->state != BUSY;
}

void link_send(struct link *link, const char *sql, struct db_params params, link_reply *reply)
{
    bool sent = db_send(link->db, sql, params) && flush(link);

    link->state = BUSY;
    link->reply = reply;
    uv_timer_start(&link->timer, on_timer, sent ? STATEMENT_TIMEOUT_MS : 0, 0);
}

void link_close(struct link *link)
{
    if (link->step) {
        /* The process may exit next, which frees what OpenSSL is using on that thread. */
        uv_sem_wait(&link->step->taken);
        link->step->link = NULL;
    }
    disconnect(link);
    uv_close((uv_handle_t *)&link->timer, free_handle);
}
