#include "notary/duties.h"

#include "common/clock.h"
#include "common/db/migrate.h"
#include "common/files.h"
#include "common/health.h"
#include "common/http.h"
#include "common/log.h"
#include "common/text.h"
#include "notary/anchoring.h"
#include "notary/sealing.h"

#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/param.h>
#include <unistd.h>

#define ROUND_MS 1000
#define QUIET_ROUND_MS 2500
#define QUIET_AFTER_ROUNDS 10
#define RETRY_MS 2000
#define REPORT_MS 5000
#define LONGEST_ANCHOR_ROUND_MS 5000
#define BUSY_EVENTS 1000
#define ERASE_BATCH "100"

/* One thread's connection, and what it last reported. */
struct duty {
    const char *name;
    const struct notary *notary;
    PGconn *db;
    char problem[sizeof(struct error)];
    int64_t reported_ms;
};

static atomic_bool stopping;
static atomic_bool sealing_fails;
static atomic_int wake_up; /* readable once it is stopping */

static void on_signal(int number)
{
    stopping = true;
    if (write(wake_up, &(uint64_t){1}, sizeof(uint64_t)) < 0)
        _exit(1);
}

/* Ends early when the notary is stopping, or when other_fd, which may be -1, can be read. */
static void rest(int64_t ms, int other_fd)
{
    poll((struct pollfd[]){{wake_up, POLLIN, 0}, {other_fd, POLLIN, 0}}, 2, (int)ms);
}

static bool is_connected(struct duty *duty, struct error *err)
{
    if (duty->db && (PQstatus(duty->db) != CONNECTION_OK || migrate_check(duty->db, err) < 0))
        db_close(&duty->db);
    if (!duty->db)
        duty->db = notary_connect(duty->notary, err);
    return duty->db != NULL;
}

/* size is -1 if nothing was done. A problem is logged when it begins and when it ends. */
static void report(struct duty *duty, int64_t size, const struct error *err)
{
    AUTO_FREE char *done = size >= 0 ? mem_printf("%" PRId64, size) : NULL;
    AUTO_BUF problem = {0};
    struct error ignored;
    bool changed;

    text_repair(&problem, span_of(err ? err->message : ""), true);
    changed = strcmp(duty->problem, problem.data) != 0;
    if (changed && err)
        log_error(err);
    else if (changed)
        log_info("able to %s again", duty->name);
    text_copy(duty->problem, sizeof duty->problem, problem.data);
    if (duty->db && PQtransactionStatus(duty->db) != PQTRANS_IDLE)
        db_script(duty->db, "rollback", &ignored);
    if (!duty->db || (!changed && !done && clock_ms() - duty->reported_ms < REPORT_MS))
        return;
    duty->reported_ms = clock_ms();
    db_run(duty->db, "select runmoat_notary.report($1, $2, $3)",
           DB_ARGS(DB_TEXT(duty->name), DB_TEXT(done), DB_TEXT(err ? problem.data : NULL)), &ignored);
}

/* Returns whether there may be more. */
static bool apply_retention(PGconn *db)
{
    struct error err;
    AUTO_ROWS *rows = db_query(db, "select runmoat_notary.erase_expired(" ERASE_BATCH ") > 0", DB_NO_ARGS, &err);

    if (!rows && err.sqlstate[0])
        log_error(&err);
    return rows && db_integer(rows, 0, 0);
}

/* What the anchoring thread works with. The main thread takes it over once that has ended. */
struct anchorer {
    struct duty duty;
    struct anchoring anchoring;
};

/* With at_once, it anchors whatever has been signed, due or not. Returns -1 if it failed. */
static int anchor(struct anchorer *anchorer, bool at_once)
{
    struct duty *duty = &anchorer->duty;
    struct error err;
    int result = at_once ? anchoring_flush(duty->notary, &anchorer->anchoring, &err) : 0;

    if (result == 0 && !stopping)
        result = is_connected(duty, &err) ? anchoring_step(duty->notary, duty->db, &anchorer->anchoring, &err) : -1;
    if (result != 0 || duty->problem[0])
        report(duty, result > 0 ? anchorer->anchoring.newest.size : -1, result < 0 ? &err : NULL);
    return result;
}

/* When sealing fails, the database may have lost what was signed. An anchor lets every verifier see that. */
static void *keep_anchoring(void *owner)
{
    struct anchorer *anchorer = owner;
    const struct config *config = anchorer->duty.notary->config;
    int64_t round_ms = MIN(config->anchor_interval_s, config->anchor_idle_s) * 500;

    while (!stopping)
        rest(anchor(anchorer, sealing_fails) < 0 ? RETRY_MS : MIN(round_ms, LONGEST_ANCHOR_ROUND_MS), -1);
    http_end_thread();
    crypto_end_thread();
    return NULL;
}

/* Its last round comes after the signal to stop, and seals what the other processes did before they stopped. */
static void keep_sealing(const struct notary *notary, int health)
{
    struct duty duty = {.name = "seal", .notary = notary};
    struct sealing sealing = {0};
    int quiet_rounds = 0;
    struct error err;

    while (!stopping) {
        int count = is_connected(&duty, &err) ? sealing_step(notary, duty.db, &sealing, &err) : -1;

        sealing_fails = count < 0;
        report(&duty, -1, count < 0 ? &err : NULL);
        health_answer(count < 0 ? duty.problem : NULL);
        quiet_rounds = count != 0 ? 0 : MIN(quiet_rounds + 1, QUIET_AFTER_ROUNDS);
        /* While the log is in doubt, nothing is erased. */
        if (count < 0 || (!apply_retention(duty.db) && count < BUSY_EVENTS))
            rest(count < 0 ? RETRY_MS : quiet_rounds == QUIET_AFTER_ROUNDS ? QUIET_ROUND_MS : ROUND_MS, health);
    }
    if (duty.db && !sealing_fails && sealing_step(notary, duty.db, &sealing, &err) < 0)
        log_error(&err);
    db_close(&duty.db);
}

/* So that a new installation can be verified as soon as its notary is ready. The loops report any failure. */
static void first_round(struct anchorer *anchorer)
{
    struct duty *duty = &anchorer->duty;
    struct error ignored;

    if (!is_connected(duty, &ignored))
        return;
    sealing_fails = sealing_step(duty->notary, duty->db, &(struct sealing){0}, &ignored) < 0;
    if (PQtransactionStatus(duty->db) != PQTRANS_IDLE)
        db_script(duty->db, "rollback", &ignored);
    anchor(anchorer, sealing_fails);
}

int duties_run(const struct notary *notary, struct error *err)
{
    AUTO_CLOSE int lock = open(notary->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    AUTO_FREE char *key = public_key_text(&notary->keyring.keys[0]);
    struct anchorer anchorer = {.duty = {.name = "anchor", .notary = notary}};
    pthread_t thread;

    if (lock < 0 || flock(lock, LOCK_EX | LOCK_NB) < 0) {
        error_errno(err, "could not lock %s", notary->folder);
        return error_hint(err, "Each notary needs a notary_dir of its own, with a copy of the same key.pem.");
    }
    wake_up = eventfd(0, EFD_CLOEXEC);
    if (wake_up < 0)
        return error_errno(err, "could not make an eventfd");
    signal(SIGTERM, on_signal);
    signal(SIGINT, on_signal);
    first_round(&anchorer);
    if (pthread_create(&thread, NULL, keep_anchoring, &anchorer) != 0)
        return error_set(err, "could not start a thread");
    keep_sealing(notary, health_ready("the notary", key));
    pthread_join(thread, NULL);
    anchor(&anchorer, true);
    db_close(&anchorer.duty.db);
    http_end_thread();
    log_info("stopped");
    return 0;
}
