#include "agent/agent.h"

#include "agent/turn.h"
#include "common/clock.h"
#include "common/crypto.h"
#include "common/db/migrate.h"
#include "common/health.h"
#include "common/http.h"
#include "common/log.h"
#include "common/process.h"

#include <curl/curl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <unistd.h>

#define BUSY_POLL_MS 500
#define IDLE_POLL_MS 5000
#define EMPTY_CLAIM_PAUSE_MS 10 /* so that a flood of forged NOTIFYs cannot keep the database busy */
#define LEASE_MS 15000
#define INSUFFICIENT_PRIVILEGE "42501"

struct slot {
    struct turn turn; /* in use while it has a claim */
    pthread_t thread;
    atomic_bool done;
    int wake; /* the agent's eventfd, written when the thread is done */
};

struct agent {
    const char *database_url;
    char id[UUID_SIZE];
    struct model local, escalation;
    PGconn *db;
    struct slot *slots;
    size_t slot_count;
    int wake, signals, health;
    int64_t renewed_ms;
};

static void *run_slot(void *owner)
{
    struct slot *slot = owner;

    turn_run(&slot->turn);
    http_end_thread();
    slot->done = true;
    eventfd_write(slot->wake, 1);
    return NULL;
}

static void begin_turn(struct agent *agent, cJSON *claim)
{
    struct slot *slot = agent->slots;

    while (slot < agent->slots + agent->slot_count && slot->turn.claim)
        slot++;
    if (slot == agent->slots + agent->slot_count) {
        cJSON_Delete(claim);
        return;
    }
    *slot = (struct slot){{agent->database_url, &agent->local, &agent->escalation, slot->turn.db, claim, false},
                          .wake = agent->wake};
    if (pthread_create(&slot->thread, NULL, run_slot, slot) != 0)
        json_release(&slot->turn.claim);
}

/*
 * Frees the slots whose threads have finished. Writes the leases that are still held as a PostgreSQL array, and returns
 * the number of free slots.
 */
static size_t reap_slots(struct agent *agent, struct buf *held)
{
    size_t free_slots = 0;

    buf_printf(held, "{");
    for (struct slot *slot = agent->slots; slot < agent->slots + agent->slot_count; slot++) {
        if (slot->turn.claim && slot->done) {
            pthread_join(slot->thread, NULL);
            json_release(&slot->turn.claim);
        }
        if (slot->turn.claim)
            buf_printf(held, "%s%s", held->length > 1 ? "," : "", json_string(slot->turn.claim, "lease"));
        free_slots += !slot->turn.claim;
    }
    buf_printf(held, "}");
    return free_slots;
}

static void abandon_all_but(struct agent *agent, const cJSON *kept)
{
    for (struct slot *slot = agent->slots; slot < agent->slots + agent->slot_count; slot++)
        if (slot->turn.claim && !json_has_string(kept, json_string(slot->turn.claim, "lease")))
            slot->turn.abandoned = true;
}

static int connect_and_listen(struct agent *agent, struct error *err)
{
    agent->db = turn_connect(agent->database_url, err);
    if (agent->db && db_script(agent->db, "listen runmoat_task; listen runmoat_cancel", err) < 0)
        db_close(&agent->db);
    return agent->db ? 0 : -1;
}

/*
 * Renews the leases that are held, and starts a turn for each task that it can claim. Returns how many milliseconds to
 * wait before doing so again, or -1.
 */
static int claim(struct agent *agent, struct error *err)
{
    AUTO_BUF held = {0};
    AUTO_FREE char *free_slots = mem_printf("%zu", reap_slots(agent, &held));
    AUTO_JSON *answer = NULL;
    cJSON *claimed;

    if (!agent->db && connect_and_listen(agent, err) < 0)
        return -1;
    answer = db_json(agent->db, "select runmoat_agent.claim($1, $2, $3)",
                     DB_ARGS(DB_TEXT(agent->id), DB_TEXT(held.data), DB_TEXT(free_slots)), err);
    if (!answer || migrate_compare(json_integer(answer, "schema", 0), err) < 0) {
        db_close(&agent->db);
        return -1;
    }
    agent->renewed_ms = clock_ms();
    abandon_all_but(agent, json_get(answer, "kept"));
    claimed = json_get(answer, "claimed");
    if (!claimed || !claimed->child)
        clock_sleep_ms(EMPTY_CLAIM_PAUSE_MS);
    while (claimed && claimed->child)
        begin_turn(agent, cJSON_DetachItemViaPointer(claimed, claimed->child));
    return claimed ? BUSY_POLL_MS : IDLE_POLL_MS;
}

/* Returns whether there were any, or the connection has broken. db may be NULL. */
static bool drain_notifications(PGconn *db)
{
    bool any = false;

    if (db && !PQconsumeInput(db))
        return true;
    for (PGnotify *notification; db && (notification = PQnotifies(db)); PQfreemem(notification))
        any = true;
    return any;
}

/* Waits for a notification, a finished turn, a health check or the timeout. Returns false on a signal to stop. */
static bool wait_for_event(struct agent *agent, int timeout_ms)
{
    struct pollfd waits[] = {{agent->signals, POLLIN, 0},
                             {agent->wake, POLLIN, 0},
                             {agent->health, POLLIN, 0},
                             {agent->db ? PQsocket(agent->db) : -1, POLLIN, 0}};
    eventfd_t ignored;

    poll(waits, COUNT(waits), drain_notifications(agent->db) ? 0 : timeout_ms);
    drain_notifications(agent->db);
    eventfd_read(agent->wake, &ignored);
    return !waits[0].revents;
}

static void serve(struct agent *agent, int wait_ms)
{
    struct error err;

    while (wait_for_event(agent, wait_ms < 0 ? BUSY_POLL_MS : wait_ms)) {
        bool was_healthy = wait_ms >= 0;

        wait_ms = claim(agent, &err);
        health_answer(wait_ms < 0 ? err.message : NULL);
        if (wait_ms < 0 && was_healthy)
            log_error(&err);
        /* Leases that could not be renewed have expired, and another agent may have their tasks. */
        if (clock_ms() - agent->renewed_ms > LEASE_MS)
            abandon_all_but(agent, NULL);
    }
    if (agent->db)
        db_run(agent->db, "select runmoat_agent.sign_off($1)", DB_ARGS(DB_TEXT(agent->id)), &err);
    log_info("stopping");
}

/*
 * Each turn in progress hands its task back, so that another agent can claim it without waiting for the lease to end.
 */
static void close_agent(struct agent *agent)
{
    abandon_all_but(agent, NULL);
    for (struct slot *slot = agent->slots; slot < agent->slots + agent->slot_count; slot++) {
        if (slot->turn.claim)
            pthread_join(slot->thread, NULL);
        json_release(&slot->turn.claim);
        db_close(&slot->turn.db);
    }
    free(agent->slots);
    db_close(&agent->db);
    mem_close(&agent->wake);
    mem_close(&agent->signals);
}

static int open_signals(void)
{
    sigset_t stopping;

    signal(SIGPIPE, SIG_IGN);
    sigemptyset(&stopping);
    sigaddset(&stopping, SIGTERM);
    sigaddset(&stopping, SIGINT);
    sigprocmask(SIG_BLOCK, &stopping, NULL);
    return signalfd(-1, &stopping, SFD_CLOEXEC);
}

int agent_run(const struct config *config, const char *database_url, struct error *err)
{
    struct agent agent = {.database_url = database_url, .slot_count = (size_t)config->agent_calls};
    int wait_ms;

    log_identify("agent", NULL);
    if (models_read(config, &agent.local, &agent.escalation, err) < 0 || process_leave_root(AGENT_USER, err) < 0)
        return error_wrap(err, "could not start the agent");
    curl_global_init(CURL_GLOBAL_DEFAULT);
    crypto_uuid(agent.id);
    agent.slots = mem_zeroed(agent.slot_count * sizeof *agent.slots);
    agent.wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    agent.signals = open_signals();
    wait_ms = claim(&agent, err);
    if (wait_ms >= 0) {
        agent.health = health_ready("the agent", agent.local.name);
        serve(&agent, wait_ms);
    } else if (span_is(span_of(err->sqlstate), INSUFFICIENT_PRIVILEGE)) {
        error_hint(err, "An agent's login needs the role runmoat_agent; \"runmoat init\" makes one.");
    }
    close_agent(&agent);
    return wait_ms < 0 ? error_wrap(err, "could not start the agent") : 0;
}
