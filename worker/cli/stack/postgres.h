/* The local stack's private PostgreSQL: on loopback, under a system user of its own, with a random password. */
#pragma once

#include "common/config.h"

/* The path of one of the server's programs, or NULL. The caller frees it. */
char *postgres_program(const struct config *config, const char *name, struct error *err);

/* Makes the cluster if need be, and starts it if need be. Returns the URL of the database's owner, to be freed. */
char *postgres_start(const struct config *config, struct error *err);

/* Returns 1 if it was running, 0 if not, or -1. */
int postgres_stop(const struct config *config, struct error *err);
