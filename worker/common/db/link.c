#include "common/db/link.h"

#include "common/log.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CONNECT_TIMEOUT_MS 10000
#define STATEMENT_TIMEOUT_MS 60000
#define FIRST_RETRY_MS 50
#define RETRY_DOUBLINGS 5
#define LONGEST_RETRY_MS 2000
#define FAILURES_PER_LOG_LINE 30
#define UNUSED_MS 10000 /* after which a link that connects on demand closes its connection */
/* A step of connecting that takes longer than this is waiting for a resolver. */
#define LONGEST_STEP_NS 300000000L
#define SECOND_NS 1000000000L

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

/*
 * Work in which libpq may block: a step of connecting, which may look up a name, or the sending of a large statement.
 * It has a thread of its own, since a resolver that does not answer would soon hold all of the loop's.
 */
struct step {
    uv_async_t done;
    pthread_t thread;
    struct link *link; /* NULL if that has been closed meanwhile */
    PGconn *db;
    PostgresPollingStatusType status;

    char *url; /* for the first step of connecting */
    const char *name;
    unsigned rotation;

    const char *sql; /* for a statement */
    struct db_param params[DB_MAX_PARAMS];
    int param_count;
};

struct link {
    uv_timer_t timer; /* while DOWN, the next try; while IDLE, when to disconnect; otherwise a deadline */
    const char *url, *name, *setup;
    const struct link_events *events;
    void *owner;
    enum state state;
    PGconn *db;
    struct step *step; /* while there is one, it has the connection */
    struct watch *watch;
    PGresult *rows;
    link_reply *reply;
    bool on_demand;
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

static void *take_step(void *argument)
{
    struct step *step = argument;

    if (step->sql) {
        bool sent = PQsetnonblocking(step->db, 0) == 0 &&
                    db_send(step->db, step->sql, (struct db_params){step->params, step->param_count}) &&
                    PQsetnonblocking(step->db, 1) == 0;

        step->status = sent ? PGRES_POLLING_READING : PGRES_POLLING_FAILED;
    } else if (step->url) {
        step->db = db_start(step->url, step->name, step->rotation);
        db_log_notices(step->db);
        step->status = PQstatus(step->db) == CONNECTION_BAD ? PGRES_POLLING_FAILED : PGRES_POLLING_WRITING;
    } else {
        step->status = PQconnectPoll(step->db);
    }
    uv_async_send(&step->done);
    return NULL;
}

/* Its thread must have been joined. Returns the connection. */
static PGconn *end_step(struct step *step)
{
    free(step->url);
    uv_close((uv_handle_t *)&step->done, free_handle);
    return step->db;
}

static void after_step(uv_async_t *done)
{
    struct step *step = (struct step *)done;
    struct link *link = step->link;
    bool good;

    pthread_join(step->thread, NULL);
    good = step->status != PGRES_POLLING_FAILED;
    if (!link) {
        PQfinish(end_step(step));
        return;
    }
    link->step = NULL;
    link->db = end_step(step);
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
    else if (link->state == BUSY)
        on_socket(&link->watch->poll, 0, 0); /* libpq reads while it sends, and may have the answer already */
}

/* The step has the connection until it is done. */
static void begin_step(struct link *link, struct step *step)
{
    step->link = link;
    step->db = link->db;
    link->db = NULL;
    link->step = step;
    uv_async_init(link->timer.loop, &step->done, after_step);
    if (pthread_create(&step->thread, NULL, take_step, step) != 0)
        mem_checked(NULL);
}

static void continue_connecting(struct link *link)
{
    struct step *step = mem_zeroed(sizeof *step);

    unwatch(link);
    *step = (struct step){
        .url = link->db ? NULL : mem_string(link->url), .name = link->name, .rotation = link->connect_timeouts};
    begin_step(link, step);
}

/* Makes a thread that is sending a statement give up. */
static void interrupt_step(const struct link *link)
{
    if (link->step->sql)
        shutdown(link->watch->fd, SHUT_RDWR);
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
    if (link->on_demand)
        uv_timer_start(&link->timer, on_timer, UNUSED_MS, 0);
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
    while (link->db && link->state >= SETTING_UP && link->state != IDLE && !PQisBusy(link->db)) {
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

    if (link->step) {
        interrupt_step(link);
        return;
    }
    if (link->state == IDLE) {
        disconnect(link);
        return;
    }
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

struct link *link_open_on_demand(uv_loop_t *loop, const char *url, const char *name, const char *setup,
                                 const struct link_events *events, void *owner)
{
    struct link *link = link_open(loop, url, name, setup, events, owner);

    link->on_demand = true;
    uv_timer_stop(&link->timer);
    return link;
}

bool link_demand(struct link *link)
{
    if (link->state == DOWN && !uv_is_active((uv_handle_t *)&link->timer))
        uv_timer_start(&link->timer, on_timer, 0, 0);
    return link->state == IDLE;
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

/* Without blocking, libpq moves all that is unsent after each write, which takes seconds for tens of megabytes. */
void link_send_large(struct link *link, const char *sql, struct db_params params, link_reply *reply)
{
    struct step *step = mem_zeroed(sizeof *step);

    *step = (struct step){.sql = sql, .param_count = params.count};
    memcpy(step->params, params.items, (size_t)params.count * sizeof *params.items);
    link->state = BUSY;
    link->reply = reply;
    uv_poll_stop(&link->watch->poll);
    uv_timer_start(&link->timer, on_timer, STATEMENT_TIMEOUT_MS, 0);
    begin_step(link, step);
}

void link_reconnect(struct link *link)
{
    if (link->state != IDLE)
        return;
    disconnect(link);
    uv_timer_stop(&link->timer);
    if (!link->on_demand)
        link_demand(link);
}

/*
 * The process may exit next, which frees what OpenSSL is using on the step's thread, so this waits for the thread. One
 * that is held up by a resolver uses none of that, and is left behind.
 */
static void abandon_step(struct link *link)
{
    struct step *step = link->step;
    struct timespec until;

    interrupt_step(link);
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_sec += (until.tv_nsec + LONGEST_STEP_NS) / SECOND_NS;
    until.tv_nsec = (until.tv_nsec + LONGEST_STEP_NS) % SECOND_NS;
    step->link = NULL;
    if ((step->sql ? pthread_join(step->thread, NULL) : pthread_timedjoin_np(step->thread, NULL, &until)) == 0)
        link->db = end_step(step);
    else
        uv_unref((uv_handle_t *)&step->done);
}

void link_close(struct link *link)
{
    if (link->step)
        abandon_step(link);
    disconnect(link);
    uv_close((uv_handle_t *)&link->timer, free_handle);
}
