/* Puts runmoat in a database, and gives the stack a login for each of its parts. */
#pragma once

#include "common/config.h"

/*
 * Logins that still work are kept. Each is tried before any is written; if one fails, those that were just made are
 * dropped again. Sets *changed if the schema was.
 */
int install_into(const struct config *config, const char *admin_url, bool *changed, struct error *err);

/* Gives the ordinary user a schema for its own tables. Only for the private PostgreSQL: elsewhere runmoat is a guest.
 */
int install_user_schema(const struct config *config, const char *admin_url, struct error *err);
