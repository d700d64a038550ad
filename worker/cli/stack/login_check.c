#include "cli/stack/login_check.h"

#include "cli/stack/state.h"
#include "common/db/db.h"
#include "common/log.h"
#include "common/process.h"

#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static const struct holder {
    const char *user;
    enum login login;
    bool only_with_units; /* so the user is not made on a host that lacks it */
} holders[] = {{"runmoat-worker", LOGIN_WORKER, false},       {"runmoat-notary", LOGIN_NOTARY, false},
               {"runmoat-bridge", LOGIN_BRIDGE, false},       {"runmoat-agent", LOGIN_AGENT, false},
               {"runmoat-dashboard", LOGIN_DASHBOARD, false}, {"runmoat-migrate", LOGIN_ADMIN, true},
               {"runmoat-canary", LOGIN_CANARY, true},        {"runmoat-verify", LOGIN_AUDITOR, true}};

/* A unit has none of the variables that this command was run with. */
static void forget_libpq_variables(void)
{
    PQconninfoOption *known = mem_checked(PQconninfoParse("", NULL));

    for (const PQconninfoOption *option = known; option->keyword; option++)
        if (option->envvar)
            unsetenv(option->envvar);
    PQconninfoFree(known);
}

static _Noreturn void try_in_child(const struct config *config, const struct holder *holder)
{
    struct error err;
    char *url = state_read_login(config, holder->login, &err);
    PGconn *db;

    forget_libpq_variables();
    db = url && process_leave_root(holder->user, &err) == 0 ? db_connect_primary(url, &err) : NULL;
    if (!db) {
        error_wrap(&err, "warning: %s does not work for the system user %s", state_login_file(holder->login),
                   holder->user);
        error_hint(&err,
                   "That user must be able to read each file that the URL names, outside any home folder. For a key "
                   "that root owns: setfacl -m u:%s:r FILE",
                   holder->user);
        log_print_error(&err);
    }
    PQfinish(db);
    _exit(0);
}

void login_check_as_system_users(const struct config *config)
{
    fflush(NULL);
    for (size_t i = 0; geteuid() == 0 && i < COUNT(holders); i++) {
        pid_t child = holders[i].only_with_units && !getpwnam(holders[i].user) ? -1 : fork();

        if (child == 0)
            try_in_child(config, &holders[i]);
        if (child > 0)
            waitpid(child, NULL, 0);
    }
}
