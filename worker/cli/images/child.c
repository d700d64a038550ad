#include "cli/images/child.h"

#include "common/files.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define OUTPUT_MAX_BYTES (1 << 20)

static volatile sig_atomic_t running, interrupted;

static void interrupt(int number)
{
    interrupted = 1;
    if (running > 0)
        kill(running, SIGTERM);
}

static void do_nothing(int number)
{
}

void child_catch_signals(void)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    struct sigaction action = {.sa_handler = interrupt}, before;

    for (size_t i = 0; i < COUNT(numbers); i++)
        if (sigaction(numbers[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN) /* as under nohup */
            sigaction(numbers[i], &action, NULL);
    /* A write to a child that has exited then fails with EPIPE. Children would inherit SIG_IGN, but not a handler. */
    signal(SIGPIPE, do_nothing);
}

int child_check_signals(struct error *err)
{
    return interrupted ? error_set(err, "interrupted") : 0;
}

static _Noreturn void exec_child(const char *const *argv, int output, int errors)
{
    /* What tar does and prints must not depend on the caller's environment. */
    unsetenv("TAR_OPTIONS");
    if (prctl(PR_SET_PDEATHSIG, SIGTERM) == 0 && dup2(output, 1) == 1 &&
        (errors < 0 || (dup2(errors, 2) == 2 && setenv("LC_ALL", "C", 1) == 0))) {
        process_clean_slate(3);
        execvp(argv[0], (char *const *)argv);
    }
    dprintf(2, "could not run %s: %s\n", argv[0], strerror(errno));
    _exit(EXEC_FAILED_STATUS);
}

int child_start(struct child *child, const char *const *argv, enum child_stderr mode, struct error *err)
{
    int ends[2] = {-1, -1};

    *child = (struct child){.name = argv[0], .pid = -1, .output = -1, .errors = -1};
    if (child_check_signals(err) < 0)
        return -1;
    if (mode == STDERR_CAPTURED)
        child->errors = memfd_create("errors", MFD_CLOEXEC);
    if ((mode == STDERR_INHERITED || child->errors >= 0) && pipe2(ends, O_CLOEXEC) == 0)
        child->pid = fork();
    if (child->pid == 0)
        exec_child(argv, ends[1], child->errors);
    if (child->pid < 0) {
        error_errno(err, "could not start %s", argv[0]);
        mem_close(&ends[0]);
        mem_close(&child->errors);
    }
    mem_close(&ends[1]);
    child->output = ends[0];
    running = child->pid;
    return child->pid < 0 ? -1 : 0;
}

int child_finish(struct child *child, struct error *err)
{
    AUTO_CLOSE int errors = child->errors;
    char message[400];
    ssize_t length;
    int status = -1;

    mem_close(&child->output);
    (void)TEMP_FAILURE_RETRY(waitpid(child->pid, &status, 0));
    running = 0;
    if (child_check_signals(err) < 0)
        return -1;
    if (status == 0 || (WIFEXITED(status) && WEXITSTATUS(status) == child->success_status))
        return 0;
    length = errors < 0 ? 0 : pread(errors, message, sizeof message, 0);
    while (length > 0 && message[length - 1] == '\n')
        length--;
    return length > 0 ? error_set(err, "%.*s", (int)length, message) : error_set(err, "%s failed", child->name);
}

void child_stop(struct child *child)
{
    struct error ignored;

    kill(child->pid, SIGTERM);
    child_finish(child, &ignored);
}

int child_run(const char *const *argv, enum child_stderr mode, struct buf *output, struct error *err)
{
    struct child child;

    if (child_start(&child, argv, mode, err) < 0)
        return -1;
    if (file_read_fd(child.output, argv[0], OUTPUT_MAX_BYTES, output, err) == 0)
        return child_finish(&child, err);
    child_stop(&child);
    child_check_signals(err);
    return -1;
}
