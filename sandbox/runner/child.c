#include "child.h"

#include "confinement.h"
#include "identity.h"
#include "share.h"
#include "streams.h"
#include "wire.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define SOCKET_FD 3
#define PENDING_SIGNALS 256
#define LOCKED_BYTES 65536

static bool is_gvisor;

void child_init(bool under_gvisor)
{
    is_gvisor = under_gvisor;
}

char *child_read_command(size_t length)
{
    char *command = calloc(length + 1, 1);

    if (!command || length < sizeof(struct frame_command))
        wire_fault("read a command");
    wire_read(command, length);
    return command;
}

static int set_limit(int resource, rlim_t value)
{
    return setrlimit(resource, &(struct rlimit){value, value});
}

/* The hard limit stays, so that a program can ask for more, as it can elsewhere. Its memory limit bounds that. */
static int set_stack(rlim_t bytes)
{
    struct rlimit stack;

    if (getrlimit(RLIMIT_STACK, &stack) < 0)
        return -1;
    stack.rlim_cur = bytes < stack.rlim_max ? bytes : stack.rlim_max;
    return setrlimit(RLIMIT_STACK, &stack);
}

/* These are counted for each user. Set on a runner or a spawner, they would be one quota for all the users beneath it.
 */
static int set_quotas(void)
{
    if (set_limit(RLIMIT_MEMLOCK, LOCKED_BYTES) < 0)
        return -1;
    /* gVisor refuses the other two, and its queues and signals are not the host's. */
    if (is_gvisor)
        return 0;
    return set_limit(RLIMIT_MSGQUEUE, 0) < 0 ? -1 : set_limit(RLIMIT_SIGPENDING, PENDING_SIGNALS);
}

/* When memory runs out the kernel should choose the program, so that the runner lives to send its last output. */
static void raise_oom_score(void)
{
    /* In a nested sandbox, a process that is not dumpable does not own its files in /proc. */
    int fd = (prctl(PR_SET_DUMPABLE, 1), open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC));

    if (fd >= 0 && write(fd, "1000", 4) < 0)
        close(fd);
}

static int confine(const struct frame_command *limits, const int streams[4], bool gated)
{
    sigset_t none;

    raise_oom_score();
    for (int fd = 0; fd < 3; fd++)
        if (dup2(streams[fd], fd) < 0)
            return -1;
    if (streams[3] >= 0 && (dup2(streams[3], SOCKET_FD) < 0 || fcntl(SOCKET_FD, F_SETFD, 0) < 0))
        return -1;
    if (gated && putenv("RUNMOAT_GATE=3") != 0)
        return -1;
    if (setsid() < 0 || set_limit(RLIMIT_NOFILE, limits->open_files) < 0 ||
        set_limit(RLIMIT_FSIZE, limits->file_bytes) < 0 || set_limit(RLIMIT_CORE, 0) < 0 || set_quotas() < 0 ||
        set_stack(limits->stack_bytes) < 0 || (is_gvisor && set_limit(RLIMIT_NPROC, limits->processes) < 0))
        return -1;
    sigemptyset(&none);
    signal(SIGPIPE, SIG_DFL);
    signal(SIGXFSZ, SIG_IGN); /* so that a write past the file limit fails, and does not kill */
    sigprocmask(SIG_SETMASK, &none, NULL);
    return confinement_enter() < 0 ? -1 : identity_become_program();
}

static _Noreturn void exec_command(char *command, size_t length, const int streams[4], bool gated)
{
    struct frame_command limits;
    char *next = command + sizeof limits;
    char **argv;

    memcpy(&limits, command, sizeof limits);
    argv = calloc((size_t)limits.argc + 1, sizeof *argv);
    if (!argv || limits.argc == 0)
        _exit(127);
    for (uint64_t i = 0; i < limits.argc && next < command + length; i++, next += strlen(next) + 1)
        argv[i] = next;
    clearenv();
    for (; next < command + length; next += strlen(next) + 1)
        putenv(next);
    if (argv[0] && confine(&limits, streams, gated) == 0) {
        static char *usual[] = {"PATH=" PROGRAM_PATH, NULL};
        char **variables = environ;

        environ = usual; /* the interpreter is looked for here, whatever PATH the job has set */
        execvpe(argv[0], argv, variables);
    }
    dprintf(streams[2], "could not start the program: %s\n", strerror(errno));
    _exit(127);
}

void child_start(struct child *child, char *command, size_t length, bool gated, enum channel channel)
{
    int in[2] = {-1, -1}, out[2], err[2], pair[2] = {-1, -1};
    struct frame_command head;
    char ready;

    memcpy(&head, command, sizeof head);
    share_publish(head.share);
    if (channel != CHANNEL_STDIN)
        in[0] = streams_open_input();
    /* The program can open /dev/stdout only if the pipe is its own. */
    identity_create_as_program(true);
    if (pipe2(out, O_CLOEXEC) < 0 || pipe2(err, O_CLOEXEC) < 0 ||
        (channel == CHANNEL_STDIN && pipe2(in, O_CLOEXEC) < 0) ||
        ((gated || channel == CHANNEL_SOCKET) && socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0))
        wire_fault("make pipes");
    identity_create_as_program(false);

    *child = (struct child){.pid = fork(),
                            .output = {out[0], err[0], gated ? -1 : pair[0]},
                            .input = channel == CHANNEL_SOCKET ? fcntl(pair[0], F_DUPFD_CLOEXEC, 0) : in[1],
                            .gate = gated ? pair[0] : -1};
    if (child->pid < 0)
        wire_fault("start a process");
    if (child->pid == 0)
        exec_command(command, length, (int[]){in[0], out[1], err[1], pair[1]}, gated);
    close(in[0]);
    close(out[1]);
    close(err[1]);
    if (pair[1] >= 0)
        close(pair[1]);
    fcntl(out[0], F_SETFL, O_NONBLOCK);
    fcntl(err[0], F_SETFL, O_NONBLOCK);
    if (child->input >= 0)
        fcntl(child->input, F_SETFL, O_NONBLOCK);
    errno = ESRCH;
    if (gated && read(child->gate, &ready, 1) != 1)
        wire_fault("pre-start the interpreter");
}

void child_release(struct child *child)
{
    /* If the child has died meanwhile, its wait status says so. */
    send(child->gate, "g", 1, MSG_NOSIGNAL);
    close(child->gate);
    child->gate = -1;
}

void child_kill_all(void)
{
    do
        kill(-1, SIGKILL);
    while (waitpid(-1, NULL, __WALL) > 0);
}

void child_forget(struct child *child)
{
    const int fds[] = {child->output[0], child->output[1], child->output[2], child->input, child->gate};

    for (size_t i = 0; i < sizeof fds / sizeof *fds; i++)
        if (fds[i] >= 0)
            close(fds[i]);
    child->pid = 0;
}
