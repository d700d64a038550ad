#include "cli/stack/install.h"

#include "cli/stack/state.h"
#include "common/crypto.h"
#include "common/db/migrate.h"

#include <stdlib.h>
#include <string.h>

static void add_option(struct buf *url, const char *keyword, const char *value)
{
    buf_printf(url, "%s%s='", url->length > 0 ? " " : "", keyword);
    for (; *value; value++)
        buf_printf(url, "%s%c", *value == '\'' || *value == '\\' ? "\\" : "", *value);
    buf_printf(url, "'");
}

/* A connection string with the administrator's server, database and TLS options, and this name and password. */
static char *url_for(PGconn *admin, const char *name, const char *password)
{
    static const char *const kept[] = {"host", "hostaddr", "port", "dbname", "sslmode", "sslrootcert", "sslcrl"};
    PQconninfoOption *options = mem_checked(PQconninfo(admin));
    struct buf url = {0};

    for (const PQconninfoOption *option = options; option->keyword; option++)
        for (size_t i = 0; i < COUNT(kept); i++)
            if (option->val && option->val[0] && strcmp(option->keyword, kept[i]) == 0)
                add_option(&url, option->keyword, option->val);
    PQconninfoFree(options);
    add_option(&url, "user", name);
    add_option(&url, "password", password);
    return url.data;
}

static char *option_of(const char *url, const char *keyword)
{
    PQconninfoOption *options = url ? PQconninfoParse(url, NULL) : NULL;
    char *value = NULL;

    for (const PQconninfoOption *option = options; option && option->keyword && !value; option++)
        if (option->val && strcmp(option->keyword, keyword) == 0)
            value = mem_string(option->val);
    PQconninfoFree(options);
    return value;
}

static bool can_connect(PGconn *admin, const char *name, const char *password)
{
    AUTO_FREE char *url = name && password ? url_for(admin, name, password) : NULL;
    struct error ignored;
    AUTO_DB *db = url ? db_connect(url, &ignored) : NULL;

    return db != NULL;
}

/* Runs the statement that a query returns, which leaves all quoting to PostgreSQL. */
static int run_generated(PGconn *db, const char *query, struct db_params params, struct error *err)
{
    AUTO_FREE char *statement = db_text(db, query, params, err);

    return statement ? db_script(db, statement, err) : -1;
}

/* Another stack may already have a login of the plain name on this server. */
static char *make_login(PGconn *admin, const char *plain_name, const char *password, struct error *err)
{
    char *name = db_text(admin,
                         "select $1 || case when to_regrole($1) is null then ''"
                         "                  else '_' || left(gen_random_uuid()::text, 8) end",
                         DB_ARGS(DB_TEXT(plain_name)), err);
    char *verifier = name ? mem_checked(PQencryptPasswordConn(admin, password, name, "scram-sha-256")) : NULL;

    if (name && run_generated(admin, "select format('create role %I login password %L', $1::text, $2::text)",
                              DB_ARGS(DB_TEXT(name), DB_TEXT(verifier)), err) < 0)
        mem_release(&name);
    PQfreemem(verifier);
    return name;
}

static int grant(PGconn *admin, const char *role, const char *member, struct error *err)
{
    return run_generated(admin,
                         "select case when pg_has_role($2, $1, 'usage') then 'select'"
                         "            else format('grant %I to %I', $1::name, $2::name) end"
                         "       || format('; grant connect on database %I to %I', current_database(), $2::name)",
                         DB_ARGS(DB_TEXT(role), DB_TEXT(member)), err);
}

static int provide_login(const struct config *config, PGconn *admin, enum login login, const char *plain_name,
                         const char *role, struct error *err)
{
    AUTO_FREE char *earlier = state_read_login(config, login, err);
    AUTO_FREE char *name = option_of(earlier, "user");
    AUTO_FREE char *password = option_of(earlier, "password");
    AUTO_FREE char *url = NULL;

    if (!can_connect(admin, name, password)) {
        free(name);
        free(password);
        password = crypto_secret();
        name = make_login(admin, plain_name, password, err);
    }
    if (!name || grant(admin, role, name, err) < 0)
        return error_wrap(err, "could not make a login");
    url = url_for(admin, name, password);
    return state_write_login(config, login, url, err);
}

int install_into(const struct config *config, const char *admin_url, bool *changed, struct error *err)
{
    static const char *const roles[] = {"runmoat_admin", "runmoat_auditor", "runmoat_user"};
    static const struct {
        enum login login;
        const char *name, *role;
    } logins[] = {{LOGIN_WORKER, "runmoat_local_worker", "runmoat_worker"},
                  {LOGIN_NOTARY, "runmoat_local_notary", "runmoat_notary"},
                  {LOGIN_BRIDGE, "runmoat_local_bridge", "runmoat_bridge"},
                  {LOGIN_DASHBOARD, "runmoat_local_dashboard", "runmoat_dashboard"},
                  {LOGIN_AGENT, "runmoat_local_agent", "runmoat_agent"},
                  {LOGIN_CANARY, "runmoat_local_canary", "runmoat_admin"},
                  {LOGIN_AUDITOR, "runmoat_local_auditor", "runmoat_auditor"},
                  {LOGIN_USER, "runmoat_local", "runmoat_user"}};
    AUTO_DB *admin = db_connect(admin_url, err);

    if (!admin || migrate_run(admin, changed, err) < 0 || db_script(admin, "set client_min_messages = error", err) < 0)
        return -1;
    for (size_t i = 0; i < COUNT(roles); i++)
        if (grant(admin, roles[i], PQuser(admin), err) < 0)
            return error_wrap(err, "could not grant %s to %s", roles[i], PQuser(admin));
    for (size_t i = 0; i < COUNT(logins); i++)
        if (provide_login(config, admin, logins[i].login, logins[i].name, logins[i].role, err) < 0)
            return -1;
    return state_write_login(config, LOGIN_ADMIN, admin_url, err);
}
