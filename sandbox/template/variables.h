/*
 * Notes which environment variables native code reads while a template starts, by standing in for getenv. A job that
 * gives one of them another value cannot use the template. The C library's calls to itself are not seen.
 */
#pragma once

/* Returns the names, with NULL at the end. */
char **variables_stop_noting(void);
