/* Puts runmoat in a database, and gives the stack a login for each of its parts. */
#pragma once

#include "common/config.h"

/* Logins that still work are kept. Sets *changed if the schema was. */
int install_into(const struct config *config, const char *admin_url, bool *changed, struct error *err);
