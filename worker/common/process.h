/* Other programs, started by argument list and never through a shell. */
#pragma once

#include "common/buf.h"

#include <pwd.h>

#define ARGV(...) ((const char *const[]){__VA_ARGS__, NULL})

/* The exit status of a child that could not execute its program, as in a shell. */
#define EXEC_FAILED_STATUS 127

/* Finds a program on PATH, in the system's folders or among those bundled. The caller frees the path. NULL if there is
 * none. */
char *process_find(const char *name);

/* The path of this binary. The caller frees it. */
char *process_self(void);

/*
 * The path of one of runmoat's own files, such as "share/runmoat/dashboard", which the caller frees. The binary is
 * always PREFIX/bin/runmoat, and this is PREFIX/relative. In a checkout, PREFIX is build/.
 */
char *process_installed_path(const char *relative);

/* In a child: resets signals, and closes every descriptor from first_closed up. */
void process_clean_slate(int first_closed);

/* Finds a system user, making it if need be. The result is good until the next look-up. */
const struct passwd *process_system_user(const char *name, struct error *err);

/* Becomes the user for good. Returns -1 with errno set. */
int process_become(const struct passwd *user);

/* If this process is root, becomes that system user, making it if need be. */
int process_leave_root(const char *name, struct error *err);

/*
 * Runs a program to its end, as the user if that is not NULL, with input on its stdin and both its streams in output.
 * Returns its exit status, or -1.
 */
int process_capture(const char *const *argv, const struct passwd *user, struct span input, struct buf *output,
                    struct error *err);

/* The same, but any status other than 0 is an error that quotes the program. output may be NULL. */
int process_run(const char *const *argv, const struct passwd *user, struct span input, struct buf *output,
                struct error *err);
