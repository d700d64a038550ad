#include "cli/database.h"
#include "cli/stack/install.h"
#include "cli/stack/login_check.h"
#include "common/db/conninfo.h"
#include "common/files.h"

#include <string.h>
#include <unistd.h>

/* Connects, asking for the password at a terminal if libpq has found none. Returns the options that worked. */
static cJSON *find_options(const char *url, struct error *err)
{
    struct error unreadable;
    AUTO_DB *db = db_connect_primary(url, err);
    AUTO_JSON *typed = !db && strcmp(err->code, DB_NEEDS_PASSWORD) == 0 ? conninfo_parse(url, &unreadable) : NULL;
    AUTO_FREE char *with_password = NULL;

    if (typed && isatty(STDIN_FILENO)) {
        conninfo_set(typed, "password", getpass("Password for the database: "));
        with_password = conninfo_url(typed);
        db = db_connect_primary(with_password, err);
    } else if (typed) {
        error_hint(err, "Run this at a terminal, or give the password in PGPASSWORD, ~/.pgpass or the URL.");
    }
    return db ? db_options(db, url) : NULL;
}

/* The URL as it is stored: one that needs nothing of this user's, since the unit that migrates runs as another. */
static char *complete_url(const char *url, struct error *err)
{
    AUTO_JSON *given = conninfo_parse(url, err);
    AUTO_JSON *options = find_options(url, err);

    if (!options)
        return NULL;
    return cJSON_Compare(given, options, true) && !strchr(url, '\n') ? mem_string(url) : conninfo_url(options);
}

static int run(const struct call *call, struct error *err)
{
    const struct config *config = &call->config;
    const char *url = call_flag(call, "database-url") ? call_flag(call, "database-url") : config->database_url;
    AUTO_FREE char *admin_url = NULL;
    AUTO_CLOSE int lock = -1;
    bool changed;

    if (!url) {
        error_set(err, "no database was named");
        return error_hint(err,
                          "Pass --database-url URL. For a private PostgreSQL, \"runmoat up\" is all that it takes.");
    }
    if ((folder_make(config->state_dir, 0755, err) < 0 || access(config->state_dir, W_OK) < 0) &&
        state_become_root_with_libpq(call->argv, "the credentials go in a system folder", err) < 0)
        return -1;
    admin_url = complete_url(url, err);
    lock = admin_url ? state_lock(config, err) : -1;
    if (lock < 0 || install_into(config, admin_url, &changed, err) < 0 || state_set_external(config, err) < 0)
        return -1;
    login_check_as_system_users(config);
    printf("runmoat is %s. Each login is in %s, as NAME.url.\n"
           "Next: \"runmoat up\" starts one of each process for this database. Where runmoat's units are installed,\n"
           "so does \"systemctl enable --now runmoat.target\".\n",
           changed ? "installed" : "up to date", config->state_dir);
    return 0;
}

static const struct flag flags[] = {URL_FLAG, {0}};

const struct command command_init = {
    .name = "init",
    .operands = "",
    .summary = "Install into your own database, and write each process's credentials",
    .details = "The URL's role needs CREATE on the database and CREATEROLE. It need not be a superuser.\n"
               "Its password is asked for, unless libpq finds it, and is stored in admin.url for later migrations.",
    .flags = flags,
    .run = run,
};
