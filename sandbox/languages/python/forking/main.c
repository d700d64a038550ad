/*
 * Python's template. This is preloaded into the image's own python3, and takes the place of its main function, so that
 * the program runs in the same binary as ever, with no frame of ours beneath it. runmoat_template.py decides what is
 * imported and which commands a fork takes.
 */
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "import_hooks.h"
#include "quick_exit.h"
#include "template/serve.h"
#include "template/variables.h"

#include <dlfcn.h>
#include <signal.h>
#include <stdbool.h>

#define PACK "/opt/runmoat/languages/python"

static PyObject *list_of_bytes(char *const *texts)
{
    PyObject *list = PyList_New(0);

    for (; list && *texts; texts++) {
        PyObject *text = PyBytes_FromString(*texts);

        if (!text || PyList_Append(list, text) < 0)
            Py_CLEAR(list);
        Py_XDECREF(text);
    }
    return list;
}

/* Returns the module runmoat_template, once it has imported the set. */
static PyObject *start(int argc, char **argv)
{
    PyObject *template = NULL;
    PyConfig config;

    PyConfig_InitPythonConfig(&config);
    if (PyStatus_Exception(PyConfig_SetBytesArgv(&config, argc, argv)) ||
        PyStatus_Exception(Py_InitializeFromConfig(&config)))
        serve_fault("start a template's interpreter");
    PyConfig_Clear(&config);
    if (PyList_Insert(PySys_GetObject("path"), 0, PyUnicode_FromString(PACK)) == 0)
        template = PyImport_ImportModule("runmoat_template");
    if (!template || !PyObject_CallMethod(template, "prepare", "NN", import_hooks_new(), quick_exit_new()) ||
        !PyObject_CallMethod(template, "depend_on", "N", list_of_bytes(variables_stop_noting()))) {
        PyErr_Print();
        serve_fault("import a template's modules");
    }
    return template;
}

static void flush(const char *name)
{
    PyObject *error = PyErr_GetRaisedException(), *stream = PySys_GetObject(name);

    if (stream)
        Py_XDECREF(PyObject_CallMethod(stream, "flush", NULL));
    PyErr_SetRaisedException(error);
}

/* What a SystemExit asks for, or -1 if the interpreter must work that out. */
static int plain_exit_code(void)
{
    PyObject *error = PyErr_GetRaisedException();
    PyObject *code = Py_IS_TYPE(error, (PyTypeObject *)PyExc_SystemExit) ? ((PySystemExitObject *)error)->code : error;
    long number = !code || code == Py_None ? 0 : PyLong_Check(code) ? PyLong_AsLong(code) : -1;

    PyErr_SetRaisedException(error);
    return number >= 0 && number <= UINT8_MAX ? (int)number : -1;
}

/* Does what "python3 FILE" does from the moment that it opens the file. code is that file compiled, or None. */
static _Noreturn void run(const char *path, FILE *file, PyObject *code)
{
    PyObject *globals = Py_NewRef(PyModule_GetDict(PyImport_AddModule("__main__"))), *result;
    PyCompilerFlags flags = _PyCompilerFlags_INIT;
    bool is_interrupted;
    int status;

    result = file ? PyRun_FileExFlags(file, path, Py_file_input, globals, globals, 1, &flags)
                  : PyEval_EvalCode(code, globals, globals);
    status = result ? 0 : 1;
    is_interrupted = PyErr_Occurred() == PyExc_KeyboardInterrupt;
    flush("stderr");
    flush("stdout");
    if (!result) {
        quick_exit_allow(plain_exit_code());
        PyErr_Print(); /* for a SystemExit, this does not return */
    }
    if (PyDict_DelItemString(globals, "__file__") < 0 || PyDict_DelItemString(globals, "__cached__") < 0)
        PyErr_Clear();
    Py_DECREF(globals);
    quick_exit_allow(is_interrupted ? -1 : status);
    if (Py_FinalizeEx() < 0)
        status = 120;
    if (is_interrupted) {
        signal(SIGINT, SIG_DFL);
        raise(SIGINT);
    }
    exit(status);
}

/* Python exports this, but declares it only in its internal headers. */
const PyConfig *_Py_GetConfig(void); // NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

/* By this the interpreter tells that a program's own file has hidden a module, and suggests renaming it. */
static bool set_program_folder(const char *folder)
{
    PyConfig *config = (PyConfig *)_Py_GetConfig();

    return !PyStatus_Exception(PyConfig_SetBytesString(config, &config->sys_path_0, folder));
}

static int be_template(int argc, char **argv, char **variables)
{
    PyObject *template, *taken, *code;
    const char *path, *folder;
    FILE *file;

    serve_prepare();
    template = start(argc, argv);
    quick_exit_mark();
    PyOS_BeforeFork(); /* once for all, since the template runs no Python again */
    serve_forks();
    PyOS_AfterFork_Child();
    if (!PyObject_CallMethod(template, "reseed", NULL))
        _exit(1);

    argv = serve_await_command();
    taken = PyObject_CallMethod(template, "consider", "NN", list_of_bytes(argv), list_of_bytes(environ));
    if (!taken || taken == Py_None || !PyArg_ParseTuple(taken, "ssO", &path, &folder, &code) ||
        !set_program_folder(folder))
        _exit(1);
    file = code == Py_None ? fopen(path, "rbe") : NULL;
    if (code == Py_None && !file)
        _exit(1);
    serve_accept();
    if (!PyObject_CallMethod(template, "finish_start", "s", folder))
        PyErr_Print();
    run(path, file, code);
}

typedef int main_function(int argc, char **argv, char **variables);
typedef int starter(main_function *, int, char **, void (*)(void), void (*)(void), void (*)(void), void *);

/* The C library's function that calls main. */
// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
__attribute__((visibility("default"))) int __libc_start_main(main_function *usual, int argc, char **argv,
                                                             void (*init)(void), void (*fini)(void),
                                                             void (*loader_fini)(void), void *stack_end)
{
    return ((starter *)dlsym(RTLD_NEXT, "__libc_start_main"))(be_template, argc, argv, init, fini, loader_fini,
                                                              stack_end);
}
