/* Making a login on a server that refuses a SCRAM verifier and wants the password itself, as Neon does. */
#pragma once

#include "cli/stack/login_url.h"

/* Whether that is why CREATE ROLE failed. */
bool plain_password_is_demanded(const struct error *refusal);

/* Sends the password only on a link that nobody else can read, and in a way that the server does not log. */
int plain_password_create_login(const struct administrator *admin, const char *name, const char *password,
                                struct error *err);
