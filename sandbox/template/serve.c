#include "template/serve.h"

#include "runner/descriptors.h"
#include "runner/fork_protocol.h"
#include "runner/identity.h"
#include "runner/program.h"
#include "runner/wire.h"
#include "template/appearance.h"
#include "template/unshared.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define NAMESPACES                                                                                                     \
    (CLONE_NEWNS | CLONE_NEWCGROUP | CLONE_NEWUTS | CLONE_NEWIPC | CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWNET)

/* The template's descriptors. */
enum {
    REQUESTS = 3,
    TO_WORKER,
    PRINTED,
    TEMPLATE_FDS
};

/* A fork's one descriptor. It keeps 0 to 3 in use too, so that the streams which it is sent have other numbers. */
#define CONTROL PROGRAM_STREAMS

/* The C library takes this from the stack limit, but only as a process starts. */
static int set_thread_stack(size_t bytes)
{
    pthread_attr_t attributes;

    pthread_attr_init(&attributes);
    return pthread_attr_setstacksize(&attributes, bytes) || pthread_setattr_default_np(&attributes) ? -1 : 0;
}

void serve_prepare(void)
{
    int output[2];

    if (dup2(STDIN_FILENO, REQUESTS) < 0 || dup2(STDOUT_FILENO, TO_WORKER) < 0 || pipe2(output, O_NONBLOCK) < 0 ||
        output[0] != PRINTED || dup2(memfd_create("stdin", 0), STDIN_FILENO) < 0 ||
        set_thread_stack((size_t)USUAL_STACK_MB << 20) < 0 || dup2(output[1], STDERR_FILENO) < 0 ||
        dup2(output[1], STDOUT_FILENO) < 0)
        wire_fault("prepare a template");
    closefrom(TEMPLATE_FDS);
}

void serve_fault(const char *what)
{
    char printed[FRAME_MAX_BYTES], text[400];
    ssize_t got = read(PRINTED, printed, sizeof printed - 1);
    const char *line;

    while (got > 0 && printed[got - 1] == '\n')
        got--;
    printed[got > 0 ? got : 0] = '\0';
    line = strrchr(printed, '\n');
    snprintf(text, sizeof text, "%s%s%.200s%s", what, got > 0 ? " (" : "", line ? line + 1 : printed,
             got > 0 ? ")" : "");
    dup2(TO_WORKER, STDOUT_FILENO);
    errno = ECANCELED;
    wire_fault(text);
}

/*
 * Returns 0 in the fork. A process enters a pid namespace only by being born there, and the fork must be a child of the
 * runner. So one helper enters the namespaces, and its child forks and exits, which leaves an orphan for the runner.
 * Both helpers borrow the template's memory, so that it is copied only once.
 */
// NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
static __attribute__((noinline)) pid_t fork_into(const int *request, int count)
{
    pid_t outer = vfork();
    pid_t inner;

    if (outer != 0)
        return outer;
    for (int i = REQUEST_CGROUPS; i < count; i++)
        if (write(request[i], "0", 1) < 0)
            _exit(1);
    if (setns(request[REQUEST_RUNNER], NAMESPACES) < 0 || (inner = vfork()) < 0)
        _exit(1);
    if (inner > 0)
        _exit(waitpid(inner, NULL, 0) < 0);
    if (fork() != 0)
        _exit(0);
    return 0;
}
// NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)

/* The fork has every capability in its sandbox until this has run. A fault goes to nobody: the runner sees it exit. */
static void confine(int control)
{
    pid_t pid = getpid();

    if (dup2(control, CONTROL) < 0 || dup2(STDIN_FILENO, REQUESTS) < 0)
        _exit(1);
    closefrom(CONTROL + 1);
    umask(022);
    identity_empty_bounding_set();
    if (chdir("/workspace") < 0 || program_confine(true) < 0 || write(CONTROL, &pid, sizeof pid) < 0)
        _exit(1);
}

static void send_ready(void)
{
    dup2(TO_WORKER, STDOUT_FILENO);
    wire_send(FRAME_READY, &(uint32_t){PROTOCOL_VERSION}, sizeof(uint32_t), NULL, 0);
    dup2(STDERR_FILENO, STDOUT_FILENO);
}

void serve_forks(void)
{
    const char *shared = unshared_check(TEMPLATE_FDS, PRINTED);

    if (shared)
        serve_fault(shared);
    appearance_remember();
    send_ready();
    for (;;) {
        int request[DESCRIPTORS_MOST];
        char byte;
        int count = descriptors_receive(REQUESTS, &byte, 1, request);
        pid_t helper;

        if (count <= REQUEST_CGROUPS)
            _exit(0);
        helper = fork_into(request, count);
        if (helper == 0) {
            confine(request[REQUEST_CONTROL]);
            return;
        }
        waitpid(helper, NULL, 0);
        closefrom(TEMPLATE_FDS);
    }
}

char **serve_await_command(void)
{
    int streams[DESCRIPTORS_MOST];
    struct frame_command limits;
    uint64_t length;
    int count = descriptors_receive(CONTROL, &length, sizeof length, streams);
    char *command = count >= PROGRAM_STREAMS - 1 && length > sizeof limits ? calloc(length + 1, 1) : NULL, **argv;

    if (!command || recv(CONTROL, command, length, MSG_WAITALL) != (ssize_t)length)
        _exit(1);
    if (count < PROGRAM_STREAMS) {
        streams[count] = -1;
        close(count);
    }
    argv = program_read_command(command, length, &limits);
    if (!argv || limits.stack_bytes > TEMPLATE_STACK_BYTES || program_take_streams(streams) < 0 ||
        program_limit(&limits, false) < 0 || set_thread_stack(limits.stack_bytes) < 0)
        _exit(1);
    closefrom(CONTROL + 1);
    appearance_set(argv, command + length);
    return argv;
}

void serve_accept(void)
{
    if (write(CONTROL, "y", 1) != 1 || close(CONTROL) < 0)
        _exit(1);
}
