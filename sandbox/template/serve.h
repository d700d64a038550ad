/*
 * The part of a template that is the same in every language: forking into sandboxes. A pack compiles it into its
 * interpreter, with the runner's sources that it calls. runner/fork_protocol.h has the steps.
 */
#pragma once

/*
 * Call first. Gives the template standard streams of the kinds that a program has, since an interpreter looks at them
 * as it starts: a file for input, and a pipe for output.
 */
void serve_prepare(void);

/* Tells the worker what could not be done, with the end of what has been printed, and exits. */
_Noreturn void serve_fault(const char *what);

/*
 * Checks that the process has nothing which its forks would share, and serves runners until the launcher hangs up. It
 * returns only in a fork, which is in a sandbox, is confined as a program is, and has descriptors 0 to 2 to spare.
 */
void serve_forks(void);

/*
 * In a fork: waits for a command, and takes on its streams, limits and environment. Returns its arguments. To decline
 * the command, exit without having changed or printed anything.
 */
char **serve_await_command(void);

/* In a fork: takes the command. Call it before any user's code runs. */
void serve_accept(void);
