/*
 * Tearing down the template's modules would be most of a short program's cost. So once threads have been joined and
 * atexit's functions have run, a fork flushes its output and exits, unless the rest could do anything that shows.
 */
#pragma once

#include <Python.h>

/* Returns the function to call after all of the program's own exit functions. If it returns, nothing is frozen. */
PyObject *quick_exit_new(void);

/* Call in the template, once it has imported everything. What exists by then is set aside from garbage collection. */
void quick_exit_mark(void);

/* Gives the code to exit with, or -1 to have the interpreter finish in full. */
void quick_exit_allow(int code);
