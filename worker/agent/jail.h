/*
 * Runs a program under bubblewrap. It sees the host's libraries and certificates, itself, and one folder; no shell,
 * no other program, no process and no variable of the agent's. It keeps the network, to reach its API.
 */
#pragma once

#include "common/buf.h"

#include <stdint.h>

#define JAIL_FOLDER "/workspace"

struct jail {
    const char *program;     /* a native one, or a script for Node.js */
    const char *node;        /* may be NULL */
    const char *folder;      /* on the host */
    const char *const *args; /* after the program's name */
    struct strings variables;
    struct span input;
    int64_t timeout_ms;
    bool (*go_on)(void *owner); /* asked a few times a second */
    void *owner;
};

/* Returns the exit status, with both streams; or -1, if it could not start or was stopped. */
int jail_run(const struct jail *jail, struct buf *out, struct buf *errors, struct error *err);
