#include "import_hooks.h"

static PyObject *changed;

/* Stands in for importlib's _find_and_load. Being C, it adds no frame to an import that it passes on. */
static PyObject *find_and_load(PyObject *functions, PyObject *args)
{
    PyObject *held = PyObject_CallOneArg(PyTuple_GET_ITEM(functions, 0), PyTuple_GetItem(args, 0));

    if (held != Py_None)
        return held;
    return PyObject_Call(PyTuple_GET_ITEM(functions, 1), args, NULL);
}

static PyObject *try_first(PyObject *self, PyObject *functions)
{
    static PyMethodDef method = {"_find_and_load", find_and_load, METH_VARARGS, NULL};

    return PyCFunction_New(&method, functions);
}

static int note_change(PyDict_WatchEvent event, PyObject *namespace, PyObject *key, PyObject *value)
{
    PyObject *id;
    int result;

    if (event != PyDict_EVENT_MODIFIED && event != PyDict_EVENT_DELETED)
        return 0;
    id = PyLong_FromVoidPtr(namespace);
    result = id ? PySet_Add(changed, id) : -1;
    Py_XDECREF(id);
    return result;
}

static PyObject *watch(PyObject *self, PyObject *namespaces)
{
    int watcher = PyDict_AddWatcher(note_change);

    changed = PySet_New(NULL);
    for (Py_ssize_t i = 0; i < PyList_Size(namespaces); i++)
        if (PyDict_Watch(watcher, PyList_GET_ITEM(namespaces, i)) < 0)
            return NULL;
    return Py_XNewRef(changed);
}

PyObject *import_hooks_new(void)
{
    static PyMethodDef functions[] = {
        {"try_first", try_first, METH_VARARGS, NULL}, {"watch", watch, METH_O, NULL}, {0}};
    PyObject *module = PyModule_New("import_hooks");

    return module && PyModule_AddFunctions(module, functions) == 0 ? module : NULL;
}
