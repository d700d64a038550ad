/* The half of db.h that opens connections. */
#include "common/db/conninfo.h"
#include "common/db/db.h"
#include "common/log.h"
#include "common/text.h"

#include <pg_config.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FIRST_LIBPQ_WITH_SYSTEM_AUTHORITIES 160000
#define MAX_OPTIONS 16

/* A URL may override these. */
static const char *const defaults[][2] = {
    {"connect_timeout", "10"},
    {"keepalives_idle", "10"},
    {"keepalives_interval", "2"},
    {"tcp_user_timeout", "15000"},
};

/* As libpq takes them: a later one overrides an earlier one, and one with a NULL value is ignored. */
struct keywords {
    const char *keys[MAX_OPTIONS + 1], *values[MAX_OPTIONS + 1];
    size_t count;
};

static void add(struct keywords *list, const char *key, const char *value)
{
    list->keys[list->count] = key;
    list->values[list->count++] = value;
}

/* A URL may also be a database's bare name, which has no options. */
static cJSON *given_options(const char *url)
{
    struct error ignored;
    cJSON *options = conninfo_parse(url, &ignored);

    return options ? options : mem_checked(cJSON_CreateObject());
}

/* The comma-separated list for a keyword, with its first items moved to the end. NULL leaves the URL's as it is. */
static char *rotated_list(const cJSON *given, const char *keyword, unsigned rotation)
{
    char *list = rotation > 0 && json_string(given, keyword) ? mem_string(json_string(given, keyword)) : NULL;

    for (const char *comma; list && rotation > 0 && (comma = strchr(list, ',')); rotation--) {
        AUTO_FREE char *earlier = list;

        list = mem_printf("%s,%.*s", comma + 1, (int)(comma - earlier), earlier);
    }
    return list;
}

bool db_must_name_authorities(const cJSON *options)
{
    const char *root = json_string(options, "sslrootcert");

    return PQlibVersion() < FIRST_LIBPQ_WITH_SYSTEM_AUTHORITIES &&
           span_is(span_of(root ? root : getenv("PGSSLROOTCERT")), "system");
}

static PGconn *open_connection(const char *url, const char *name, bool primary, bool blocking, unsigned rotation)
{
    AUTO_JSON *given = given_options(url);
    AUTO_FREE char *hosts = rotated_list(given, "host", rotation);
    AUTO_FREE char *addresses = rotated_list(given, "hostaddr", rotation);
    AUTO_FREE char *ports = rotated_list(given, "port", rotation);
    struct keywords list = {0};

    for (size_t i = 0; i < COUNT(defaults); i++)
        add(&list, defaults[i][0], defaults[i][1]);
    add(&list, "dbname", url);
    add(&list, "fallback_application_name", name);
    add(&list, "client_encoding", "UTF8");
    add(&list, "host", hosts);
    add(&list, "hostaddr", addresses);
    add(&list, "port", ports);
    add(&list, "target_session_attrs", primary ? "read-write" : NULL);
    if (db_must_name_authorities(given)) {
        add(&list, "sslrootcert", conninfo_system_authorities());
        add(&list, "sslmode", "verify-full");
    }
    return mem_checked(blocking ? PQconnectdbParams(list.keys, list.values, 1)
                                : PQconnectStartParams(list.keys, list.values, 1));
}

PGconn *db_start(const char *url, const char *name, unsigned rotation)
{
    return open_connection(url, name, true, false, rotation);
}

static PGconn *if_connected(PGconn *db, struct error *err)
{
    if (PQstatus(db) == CONNECTION_OK)
        return db;
    db_check(db, NULL, err);
    error_wrap(err, "could not connect to the database");
    if (PQconnectionNeedsPassword(db))
        text_copy(err->code, sizeof err->code, DB_NEEDS_PASSWORD);
    PQfinish(db);
    return NULL;
}

PGconn *db_connect_primary(const char *url, struct error *err)
{
    return if_connected(open_connection(url, "runmoat", true, true, 0), err);
}

/* The options that differ from those built into libpq, wherever they came from. */
static cJSON *options_in_use(PGconn *db)
{
    PQconninfoOption *list = mem_checked(PQconninfo(db));
    cJSON *options = mem_checked(cJSON_CreateObject());

    for (const PQconninfoOption *option = list; option->keyword; option++)
        if (option->val && !(option->compiled && strcmp(option->val, option->compiled) == 0))
            conninfo_set(options, option->keyword, option->val);
    PQconninfoFree(list);
    return options;
}

bool db_is_read_only(PGconn *db)
{
    return span_is(span_of(PQparameterStatus(db, "in_hot_standby")), "on") ||
           span_is(span_of(PQparameterStatus(db, "default_transaction_read_only")), "on");
}

/* libpq can prefer a standby, but not a primary. So the hosts are tried again if the first to answer is read-only. */
PGconn *db_connect(const char *url, struct error *err)
{
    PGconn *first = if_connected(open_connection(url, "runmoat", false, true, 0), err);
    AUTO_JSON *options = first && db_is_read_only(first) ? options_in_use(first) : NULL;
    PGconn *primary;
    struct error why;

    if (!conninfo_has_several_hosts(options) || json_get(options, "target_session_attrs"))
        return first;
    primary = db_connect_primary(url, &why);
    if (primary) {
        PQfinish(first);
        return primary;
    }
    error_wrap(&why, "going on with a read-only server, for lack of a primary");
    log_print_error(&why);
    return first;
}

void db_pin_host(PGconn *db, cJSON *options)
{
    conninfo_set(options, "host", PQhost(db));
    conninfo_set(options, "hostaddr", PQhostaddr(db));
    /* In a list an empty port is the built-in one, but alone it would be PGPORT. */
    conninfo_set(options, "port", *PQport(db) ? PQport(db) : DEF_PGPORT_STR);
}

PGconn *db_connect_beside(PGconn *db, struct error *err)
{
    PQconninfoOption *options = mem_checked(PQconninfo(db));
    AUTO_JSON *pinned = mem_checked(cJSON_CreateObject());
    size_t count = 0;

    while (options[count].keyword)
        count++;
    AUTO_FREE const char **keys = mem_zeroed((count + 1) * sizeof *keys);
    AUTO_FREE const char **values = mem_zeroed((count + 1) * sizeof *values);

    db_pin_host(db, pinned);
    for (size_t i = 0; i < count; i++) {
        bool is_pinned = json_get(pinned, options[i].keyword) || strcmp(options[i].keyword, "hostaddr") == 0;

        keys[i] = options[i].keyword;
        values[i] = is_pinned ? json_string(pinned, keys[i]) : options[i].val;
    }
    PGconn *other = mem_checked(PQconnectdbParams(keys, values, 0));

    PQconninfoFree(options);
    return if_connected(other, err);
}

/* Whether open_connection or libpq set the option, and not the user. */
static bool is_implied(const cJSON *option)
{
    for (size_t i = 0; i < COUNT(defaults); i++)
        if (strcmp(option->string, defaults[i][0]) == 0)
            return strcmp(option->valuestring, defaults[i][1]) == 0;
    return strcmp(option->string, "fallback_application_name") == 0 || strcmp(option->string, "client_encoding") == 0 ||
           strcmp(option->string, "target_session_attrs") == 0 ||
           (strcmp(option->string, "sslcertmode") == 0 && strcmp(option->valuestring, "allow") == 0);
}

/* Gives each file its whole path, so that it is found from another folder and by a user with another home. */
static void name_files(cJSON *options)
{
    static const char *const keywords[] = {"sslcert", "sslkey", "sslrootcert", "sslcrl", "sslcrldir"};

    if (span_starts(span_of(json_string(options, "sslmode")), "verify-") && !json_get(options, "sslrootcert") &&
        getenv("HOME")) {
        AUTO_FREE char *usual = mem_printf("%s/.postgresql/root.crt", getenv("HOME"));

        conninfo_set(options, "sslrootcert", access(usual, F_OK) == 0 ? usual : NULL);
    }
    for (size_t i = 0; i < COUNT(keywords); i++) {
        const char *path = json_string(options, keywords[i]);
        /* Links are not followed: a certificate is often renewed by pointing one elsewhere. */
        AUTO_FREE char *folder = path && path[0] != '/' && access(path, F_OK) == 0 ? getcwd(NULL, 0) : NULL;
        AUTO_FREE char *whole = folder && strcmp(path, "system") != 0 ? mem_printf("%s/%s", folder, path) : NULL;

        if (whole)
            conninfo_set(options, keywords[i], whole);
    }
}

cJSON *db_options(PGconn *db, const char *url)
{
    AUTO_JSON *in_use = options_in_use(db);
    cJSON *options = given_options(url);
    const cJSON *option;

    cJSON_ArrayForEach (option, in_use)
        if (!json_get(options, option->string) && !is_implied(option))
            conninfo_set(options, option->string, option->valuestring);
    if (PQconnectionUsedPassword(db))
        conninfo_set(options, "password", PQpass(db));
    if (conninfo_is(options, "sslrootcert", "system"))
        conninfo_set(options, "sslmode", "verify-full");
    conninfo_set(options, "passfile", NULL);
    conninfo_set(options, "service", NULL);
    conninfo_set(options, "servicefile", NULL);
    name_files(options);
    return options;
}
