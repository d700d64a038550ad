#include "executor/registration.h"

#include "common/db/migrate.h"
#include "common/log.h"
#include "common/version.h"
#include "common/webhook.h"
#include "executor/canary/probes.h"
#include "executor/packages/prefetch.h"

#include <limits.h>
#include <unistd.h>

static void add_host(cJSON *object)
{
    char name[HOST_NAME_MAX + 1] = "";

    gethostname(name, sizeof name - 1);
    cJSON_AddStringToObject(object, "host", name);
}

char *registration_details(const struct registration *registration, const struct image *image)
{
    AUTO_JSON *details = cJSON_CreateObject();
    cJSON *languages = cJSON_AddArrayToObject(details, "languages");
    const cJSON *language;

    add_host(details);
    json_add_integer(details, "pid", getpid());
    cJSON_AddStringToObject(details, "version", RUNMOAT_VERSION);
    cJSON_AddStringToObject(details, "engine", registration->host->description);
    cJSON_AddStringToObject(details, "isolation", registration->host->gvisor ? "gvisor" : "container");
    cJSON_AddStringToObject(details, "image", image->digest);
    json_add_integer(details, "slots", registration->host->config->slots);
    cJSON_AddItemToObject(details, "ceilings", limits_to_json(&registration->host->config->ceilings));
    cJSON_AddItemToObject(details, "decoys", cJSON_Duplicate(registration->decoys->description, true));
    cJSON_AddItemToObject(details, "versions", image_versions(image));
    cJSON_ArrayForEach (language, image->languages)
        json_append_string(languages, language->string);
    return json_print(details);
}

int registration_create(const struct registration *registration, struct layers *layers, int64_t *lease_ms,
                        struct error *err)
{
    AUTO_DB *db = db_connect_primary(registration->database_url, err);
    AUTO_FREE char *details = registration_details(registration, registration->host->image);
    AUTO_ROWS *rows = NULL;

    if (!db || migrate_check(db, err) < 0 || prefetch_start(layers, registration->host, db, err) < 0)
        return -1;
    rows = db_query(db, "select runmoat_worker.register($1, $2)",
                    DB_ARGS(DB_TEXT(registration->host->worker_id), DB_TEXT(details)), err);
    if (!rows)
        return error_hint(err, "A worker's login needs the role runmoat_worker; \"runmoat init\" makes one.");
    *lease_ms = db_integer(rows, 0, 0);
    return 0;
}

static PGconn *connect_with_timeout(const struct registration *registration, struct error *err)
{
    PGconn *db = db_connect_primary(registration->database_url, err);

    if (db && db_script(db, "set statement_timeout = '5s'", err) < 0)
        db_close(&db);
    return db;
}

static void record_breach(const struct registration *registration, const cJSON *findings)
{
    AUTO_FREE char *details = registration_details(registration, registration->host->image);
    AUTO_FREE char *text = json_print(findings);
    struct error err;
    AUTO_DB *db = connect_with_timeout(registration, &err);

    if (!db || db_run(db, "select runmoat_worker.report_breach($1, $2, $3)",
                      DB_ARGS(DB_TEXT(registration->host->worker_id), DB_TEXT(details), DB_TEXT(text)), &err) < 0)
        log_error(&err);
}

void registration_report_breach(const struct registration *registration, const cJSON *findings)
{
    AUTO_JSON *report = cJSON_CreateObject();
    struct error summary, err;

    if (!findings || probes_worst(findings) != CANARY_BREACHED)
        return;
    record_breach(registration, findings);
    cJSON_AddStringToObject(report, "worker_id", registration->host->worker_id);
    add_host(report);
    cJSON_AddStringToObject(report, "engine", registration->host->description);
    cJSON_AddItemToObject(report, "findings", cJSON_Duplicate(findings, true));
    cJSON_AddStringToObject(report, "outcome", "breached");
    probes_error(findings, &summary);
    error_wrap(&summary, "runmoat worker %s on %s", registration->host->worker_id, json_string(report, "host"));
    if (webhook_send(registration->host->config, "canary.breached", summary.message, report, &err) < 0)
        log_error(&err);
}

void registration_sign_off(const struct registration *registration)
{
    struct error err;
    AUTO_DB *db = connect_with_timeout(registration, &err);

    if (!db ||
        db_run(db, "select runmoat_worker.sign_off($1)", DB_ARGS(DB_TEXT(registration->host->worker_id)), &err) < 0)
        log_error(&err);
}
