#include "quick_exit.h"

#include <link.h>
#include <stdbool.h>

/* Listing more objects than this would take memory that the program may not have to spare. */
#define MOST_NEW_BLOCKS 400000

static PyObject *gc, *count_blocks, *first_streams, *witness;
static long marked_blocks;
static unsigned long long marked_libraries;
static int exit_code = -1;

static int read_count(struct dl_phdr_info *library, size_t size, void *count)
{
    *(unsigned long long *)count = library->dlpi_adds;
    return 1;
}

static unsigned long long libraries_loaded(void)
{
    unsigned long long count = 0;

    dl_iterate_phdr(read_count, &count);
    return count;
}

static long blocks_in_use(void)
{
    PyObject *count = PyObject_CallNoArgs(count_blocks);

    return count ? PyLong_AsLong(count) : LONG_MAX;
}

static bool has_value(PyObject *object, const char *name, const PyObject *wanted)
{
    PyObject *value = PyObject_GetAttrString(object, name);

    Py_XDECREF(value);
    return value == wanted;
}

/* Whether a weak reference has no callback, or one of the standard library's that only drops it from a collection. */
static bool only_forgets(PyObject *callback)
{
    static const char *const names[] = {"WeakSet.__init__.<locals>._remove",
                                        "WeakKeyDictionary.__init__.<locals>.remove",
                                        "WeakValueDictionary.__init__.<locals>.remove", "_removeHandlerRef"};

    if (!callback)
        return true;
    if (PyCFunction_Check(callback)) /* for the caches of abstract base classes */
        return strcmp(((PyCFunctionObject *)callback)->m_ml->ml_name, "_destroy") == 0;
    for (size_t i = 0; PyFunction_Check(callback) && i < Py_ARRAY_LENGTH(names); i++)
        if (PyUnicode_EqualToUTF8(((PyFunctionObject *)callback)->func_qualname, names[i]))
            return true;
    return false;
}

/* Whether freeing the object could run code or write anything. */
static bool acts_when_freed(PyObject *object)
{
    PyTypeObject *type = Py_TYPE(object);

    if (PyWeakref_Check(object))
        return !only_forgets(((PyWeakReference *)object)->wr_callback);
    if (PyGen_CheckExact(object))
        return !has_value(object, "gi_suspended", Py_False);
    if (type->tp_finalize && strncmp(type->tp_name, "_io.", strlen("_io.")) == 0)
        return strcmp(type->tp_name, "_io.StringIO") != 0 && !has_value(object, "closed", Py_True);
    return type->tp_finalize || type->tp_del;
}

/*
 * Any native library that the program has loaded may do something as it frees its objects. And if it has called
 * gc.freeze, its objects are not listed: the witness, an object that was made after the template's freeze, is then
 * missing too.
 */
static bool could_show(void)
{
    PyObject *objects = libraries_loaded() == marked_libraries && blocks_in_use() - marked_blocks < MOST_NEW_BLOCKS
                            ? PyObject_CallMethod(gc, "get_objects", NULL)
                            : NULL;
    bool found = !objects, has_witness = false;

    for (Py_ssize_t i = 0; !found && i < PyList_GET_SIZE(objects); i++) {
        found = acts_when_freed(PyList_GET_ITEM(objects, i));
        has_witness = has_witness || PyList_GET_ITEM(objects, i) == witness;
    }
    Py_XDECREF(objects);
    return found || !has_witness;
}

/* False if the program has replaced a stream, or a flush fails. The interpreter then does it, and reports that. */
static bool flush_streams(void)
{
    static const char *const names[] = {"stdout", "stderr"};

    for (int i = 0; i < 2; i++) {
        PyObject *stream = PyTuple_GET_ITEM(first_streams, i);

        if (PySys_GetObject(names[i]) != stream || !PyObject_CallMethod(stream, "flush", NULL))
            return false;
    }
    return true;
}

static PyObject *exit_unless_it_could_show(PyObject *self, PyObject *unused)
{
    if (exit_code >= 0 && first_streams && !could_show() && flush_streams())
        exit(exit_code);
    PyErr_Clear();
    Py_CLEAR(first_streams);
    return PyObject_CallMethod(gc, "unfreeze", NULL);
}

PyObject *quick_exit_new(void)
{
    static PyMethodDef method = {"quick_exit", exit_unless_it_could_show, METH_NOARGS, NULL};

    gc = PyImport_ImportModule("gc");
    PyDict_DelItemString(PyImport_GetModuleDict(), "gc");
    return PyCFunction_New(&method, NULL);
}

void quick_exit_mark(void)
{
    count_blocks = Py_NewRef(PySys_GetObject("getallocatedblocks"));
    first_streams = PyTuple_Pack(2, PySys_GetObject("stdout"), PySys_GetObject("stderr"));
    PyGC_Collect();
    PyObject_CallMethod(gc, "freeze", NULL);
    witness = PyList_New(0);
    marked_blocks = blocks_in_use();
    marked_libraries = libraries_loaded();
}

void quick_exit_allow(int code)
{
    exit_code = code;
}
