/* The local stack's folder: who may use it, and the credentials in it. */
#pragma once

#include "common/config.h"

#include <sys/types.h>

enum login {
    LOGIN_ADMIN,
    LOGIN_USER,
    LOGIN_WORKER,
    LOGIN_NOTARY,
    LOGIN_BRIDGE,
    LOGIN_DASHBOARD,
    LOGIN_AGENT,
    LOGIN_CANARY,
    LOGIN_AUDITOR
};

/* The caller frees the path. */
char *state_path(const struct config *config, const char *name);

/* Unless this process is root, replaces it with the same command under sudo. */
int state_become_root(char **argv, const char *why, struct error *err);

/* The same, and libpq still finds the caller's variables, password file, service file and authorities. */
int state_become_root_with_libpq(char **argv, const char *why, struct error *err);

/* Makes the folder and waits for other commands that change the stack. Returns a descriptor to close, or -1. */
int state_lock(const struct config *config, struct error *err);

/* The caller frees the connection string. */
char *state_read_login(const struct config *config, enum login login, struct error *err);

/* LOGIN_ADMIN and LOGIN_USER belong to whoever started the stack, through sudo or not. Only root can read the rest. */
int state_write_login(const struct config *config, enum login login, const char *url, struct error *err);

/* Such as "worker.url". */
const char *state_login_file(enum login login);

/* Whether "runmoat init" has pointed the stack at a database of the user's own. */
bool state_is_external(const struct config *config);
int state_set_external(const struct config *config, struct error *err);
