#include "cli/stack/install.h"

#include "cli/stack/login_url.h"
#include "cli/stack/roles.h"
#include "cli/stack/state.h"
#include "common/clock.h"
#include "common/crypto.h"
#include "common/db/conninfo.h"
#include "common/db/migrate.h"

#include <string.h>

/* A pooler may take a moment to learn of a new role. */
#define NEW_LOGIN_TRIES 3
#define NEW_LOGIN_PAUSE_MS 1500

static const char *const administrators_roles[] = {"runmoat_admin", "runmoat_auditor", "runmoat_user"};

static const struct wanted {
    enum login login;
    const char *name, *role;
} wanted[] = {{LOGIN_WORKER, "runmoat_local_worker", "runmoat_worker"},
              {LOGIN_NOTARY, "runmoat_local_notary", "runmoat_notary"},
              {LOGIN_BRIDGE, "runmoat_local_bridge", "runmoat_bridge"},
              {LOGIN_DASHBOARD, "runmoat_local_dashboard", "runmoat_dashboard"},
              {LOGIN_AGENT, "runmoat_local_agent", "runmoat_agent"},
              {LOGIN_CANARY, "runmoat_local_canary", "runmoat_admin"},
              {LOGIN_AUDITOR, "runmoat_local_auditor", "runmoat_auditor"},
              {LOGIN_USER, "runmoat_local", "runmoat_user"}};

struct installation {
    const struct config *config;
    struct administrator admin;
    struct strings made; /* the roles that this run has made */
    struct strings urls; /* one for each of "wanted" */
};

/* Sets the role and password of the stored login, if there is one and it still works. */
static void find_earlier(const struct installation *installation, enum login login, char **name, char **password)
{
    struct error ignored;
    AUTO_FREE char *url = state_read_login(installation->config, login, &ignored);
    AUTO_JSON *options = url ? conninfo_parse(url, &ignored) : NULL;
    const char *user = json_string(options, "user"), *secret = json_string(options, "password");

    if (!user || !secret)
        return;
    *name = login_role_of(&installation->admin, user);
    if (login_try(&installation->admin, *name, secret, &ignored) == 0)
        *password = mem_string(secret);
    else
        mem_release(name);
}

static int try_new_login(const struct administrator *admin, const char *name, const char *password, struct error *err)
{
    for (int tries = 1; login_try(admin, name, password, err) < 0; tries++) {
        if (tries == NEW_LOGIN_TRIES)
            return error_wrap(err, "the new login %s does not work", name);
        clock_sleep_ms(NEW_LOGIN_PAUSE_MS);
    }
    return 0;
}

static int provide_login(struct installation *installation, const struct wanted *login, struct error *err)
{
    const struct administrator *admin = &installation->admin;
    AUTO_FREE char *name = NULL;
    AUTO_FREE char *password = NULL;
    bool is_new;

    find_earlier(installation, login->login, &name, &password);
    is_new = !name;
    if (is_new) {
        password = crypto_secret();
        name = roles_make_login(admin, login->name, password, err);
        if (!name)
            return error_wrap(err, "could not make a login");
        strings_add(&installation->made, name);
    }
    if (roles_grant(admin, login->role, name, err) < 0 || (is_new && try_new_login(admin, name, password, err) < 0))
        return -1;
    strings_adopt(&installation->urls, login_url(admin, name, password));
    return 0;
}

static int provide_logins(struct installation *installation, struct error *err)
{
    for (size_t i = 0; i < COUNT(administrators_roles); i++)
        if (roles_grant(&installation->admin, administrators_roles[i], installation->admin.role, err) < 0)
            return -1;
    for (size_t i = 0; i < COUNT(wanted); i++)
        if (provide_login(installation, &wanted[i], err) < 0) {
            for (size_t made = 0; made < installation->made.count; made++)
                roles_drop_login(&installation->admin, installation->made.items[made]);
            return -1;
        }
    return 0;
}

static int install(struct installation *installation, const char *admin_url, bool *changed, struct error *err)
{
    struct administrator *admin = &installation->admin;

    if (administrator_open(admin, admin_url, err) < 0 || roles_check_before_installing(admin, err) < 0 ||
        migrate_run(admin->db, changed, err) < 0 || provide_logins(installation, err) < 0)
        return -1;
    for (size_t i = 0; i < COUNT(wanted); i++)
        if (state_write_login(installation->config, wanted[i].login, installation->urls.items[i], err) < 0)
            return -1;
    return state_write_login(installation->config, LOGIN_ADMIN, admin_url, err);
}

int install_into(const struct config *config, const char *admin_url, bool *changed, struct error *err)
{
    struct installation installation = {.config = config};
    int result = install(&installation, admin_url, changed, err);

    administrator_close(&installation.admin);
    strings_free(&installation.made);
    strings_free(&installation.urls);
    return result;
}

int install_user_schema(const struct config *config, const char *admin_url, struct error *err)
{
    AUTO_FREE char *url = state_read_login(config, LOGIN_USER, err);
    AUTO_JSON *user = url ? conninfo_parse(url, err) : NULL;
    AUTO_DB *db = user ? db_connect_primary(admin_url, err) : NULL;

    if (!db || roles_give_schema(db, json_string(user, "user"), err) < 0)
        return error_wrap(err, "could not make the user's schema");
    return 0;
}
