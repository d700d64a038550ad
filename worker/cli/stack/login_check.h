/* Whether the stored logins work for the system users that will have them, and not only for root. */
#pragma once

#include "common/config.h"

/* Warns on stderr of each that does not. It is no failure, since the login may be meant for another host. */
void login_check_as_system_users(const struct config *config);
