/* A program whose output is read as it comes, because it is too large to hold. One runs at a time. */
#pragma once

#include "common/process.h"

#include <sys/types.h>

struct child {
    const char *name;
    pid_t pid;
    int output;         /* its stdout */
    int success_status; /* an exit status that counts as 0; the caller may set it */
    int errors;         /* its stderr, as a file; -1 if that is ours */
};

enum child_stderr {
    STDERR_CAPTURED,  /* in the C locale, with its stderr kept for the error */
    STDERR_INHERITED, /* with our stderr */
};

/* It shares our stdin. After success, call one of the next two. */
int child_start(struct child *child, const char *const *argv, enum child_stderr mode, struct error *err);

/* Waits for its end. Any status other than 0 is an error. */
int child_finish(struct child *child, struct error *err);

void child_stop(struct child *child);

/* Starts it, appends its stdout, which is to be short, and finishes it. */
int child_run(const char *const *argv, enum child_stderr mode, struct buf *output, struct error *err);

/*
 * From now on SIGINT, SIGTERM and SIGHUP end the running child and break off a read, where they would have ended this
 * process. The caller fails in the usual way, and so cleans up.
 */
void child_catch_signals(void);

/* Fails once such a signal has come. */
int child_check_signals(struct error *err);
