/* The administrator's connection, and the URLs of other logins that are derived from it. */
#pragma once

#include "common/db/db.h"

struct administrator {
    PGconn *db;
    cJSON *options; /* as db_options gives them */
    char *role;
    char *suffix; /* what a pooler wants after a role's name, such as Supabase's ".PROJECT-REF"; usually "" */
};

/* Connects to the primary. Close it even after a failure. */
int administrator_open(struct administrator *admin, const char *url, struct error *err);
void administrator_close(struct administrator *admin);

/* The administrator's servers, database and options, with this role and password. The caller frees it. */
char *login_url(const struct administrator *admin, const char *role, const char *password);

/* The role that the user of a stored URL stands for. The caller frees it. */
char *login_role_of(const struct administrator *admin, const char *user);

/* Fails unless that URL connects, and as that role. It asks only the primary, since a standby may lag. */
int login_try(const struct administrator *admin, const char *role, const char *password, struct error *err);
