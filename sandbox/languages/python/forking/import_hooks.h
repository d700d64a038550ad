/* The two things that runmoat_held.py cannot do in Python. */
#pragma once

#include <Python.h>

/*
 * Returns a module with these functions:
 *
 *   try_first(first, second)    gives a function that returns first(name), or if that is None, second(name, ...)
 *   watch(namespaces)           gives a set, which gets the id of each of these dictionaries once one of its values has
 *                               been replaced or deleted
 */
PyObject *import_hooks_new(void);
