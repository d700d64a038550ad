#include "cli/stack/login_url.h"

#include "common/db/conninfo.h"

#include <pg_config.h>
#include <regex.h>
#include <string.h>

#define OWN_LOGIN_PREFIX "runmoat_local"
#define SUFFIX_MARKS ".@"

/* Whatever the database's defaults are, the statements of roles.c mean what they say. */
#define SESSION "set client_min_messages = error; set search_path = pg_catalog, pg_temp"

int administrator_open(struct administrator *admin, const char *url, struct error *err)
{
    *admin = (struct administrator){.db = db_connect_primary(url, err)};
    if (!admin->db || db_script(admin->db, SESSION, err) < 0)
        return -1;
    admin->role = db_text(admin->db, "select session_user::text", DB_NO_ARGS, err);
    if (!admin->role)
        return -1;
    admin->options = db_options(admin->db, url);
    admin->suffix =
        mem_string(span_starts(span_of(PQuser(admin->db)), admin->role) ? PQuser(admin->db) + strlen(admin->role) : "");
    return 0;
}

void administrator_close(struct administrator *admin)
{
    db_close(&admin->db);
    json_release(&admin->options);
    mem_release(&admin->role);
    mem_release(&admin->suffix);
}

/* An administrator may act as the database's owner by "-c role=…" among the server's options. No other login can. */
static void remove_role_setting(cJSON *options)
{
    regex_t setting;
    regmatch_t found;

    if (regcomp(&setting, "(^| +)(-c *|--)role=([^ \\]|\\\\.)*", REG_EXTENDED | REG_ICASE) != 0)
        return;
    for (const char *words; (words = json_string(options, "options")) && regexec(&setting, words, 1, &found, 0) == 0;) {
        AUTO_FREE char *others = mem_printf("%.*s%s", (int)found.rm_so, words, words + found.rm_eo);

        conninfo_set(options, "options", others + strspn(others, " "));
    }
    regfree(&setting);
}

/* Every option is kept but those named here, so that one which a later libpq adds is never dropped. */
static cJSON *options_for(const struct administrator *admin, const char *role, const char *password)
{
    static const char *const secrets[] = {"scram_client_key", "scram_server_key", "oauth_client_secret"};
    cJSON *options = mem_checked(cJSON_Duplicate(admin->options, true));
    AUTO_FREE char *user = mem_printf("%s%s", role, admin->suffix);

    for (size_t i = 0; i < COUNT(secrets); i++)
        conninfo_set(options, secrets[i], NULL);
    remove_role_setting(options);
    if (!conninfo_is(options, "target_session_attrs", "read-write") &&
        !conninfo_is(options, "target_session_attrs", "primary"))
        conninfo_set(options, "target_session_attrs", NULL);
    if (!json_get(options, "port"))
        conninfo_set(options, "port", DEF_PGPORT_STR);
    conninfo_set(options, "user", user);
    conninfo_set(options, "password", password);
    return options;
}

char *login_url(const struct administrator *admin, const char *role, const char *password)
{
    AUTO_JSON *options = options_for(admin, role, password);

    return conninfo_url(options);
}

char *login_role_of(const struct administrator *admin, const char *user)
{
    struct span role = span_of(user);

    /* The stored URL may have been for a pooler that is no longer used. */
    if (span_starts(role, OWN_LOGIN_PREFIX))
        role.length = strcspn(user, SUFFIX_MARKS);
    else if (span_ends(role, admin->suffix))
        role.length -= strlen(admin->suffix);
    return span_string(role);
}

int login_try(const struct administrator *admin, const char *role, const char *password, struct error *err)
{
    AUTO_JSON *options = options_for(admin, role, password);
    AUTO_FREE char *url = NULL;
    AUTO_FREE char *reached = NULL;
    AUTO_DB *db = NULL;

    db_pin_host(admin->db, options);
    url = conninfo_url(options);
    db = db_connect_primary(url, err);
    if (!db)
        return error_hint(err, "The server, and any pooler before it, must let a new role in by its password, with "
                               "the options of the administrator's URL. See pg_hba.conf, or the pooler's auth_query.");
    reached = db_text(db, "select session_user::pg_catalog.text", DB_NO_ARGS, err);
    if (!reached || strcmp(reached, role) == 0)
        return reached ? 0 : -1;
    error_set(err, "it connects as the role %s", reached);
    return error_hint(err, "A pooler must pass each login on as itself. Connect to the server directly.");
}
