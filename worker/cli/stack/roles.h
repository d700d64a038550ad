/* The statements that make logins and give them roles. */
#pragma once

#include "cli/stack/login_url.h"

/* For a database without runmoat: fails, with the remedy, if this administrator could not go on to make its logins. */
int roles_check_before_installing(const struct administrator *admin, struct error *err);

/* Returns the role's name, to be freed. It has a random ending if another stack on this server has the plain name. */
char *roles_make_login(const struct administrator *admin, const char *plain_name, const char *password,
                       struct error *err);

/* Undoes roles_make_login and roles_grant, as far as it can. */
void roles_drop_login(const struct administrator *admin, const char *name);

/* Makes it a member of the role, and lets it connect. */
int roles_grant(const struct administrator *admin, const char *role, const char *member, struct error *err);

/* Makes a schema that the role owns and is named for, unless there is one. */
int roles_give_schema(PGconn *db, const char *role, struct error *err);
