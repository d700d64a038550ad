#include "child.h"

#include "forked.h"
#include "identity.h"
#include "program.h"
#include "share.h"
#include "streams.h"
#include "wire.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static bool is_gvisor, is_nested;

void child_init(bool under_gvisor, bool nested)
{
    is_gvisor = under_gvisor;
    is_nested = nested;
}

char *child_read_command(size_t length)
{
    if (length < sizeof(struct frame_command))
        wire_out_of_turn();
    return wire_read_text(length);
}

static _Noreturn void exec_command(char *command, size_t length, const int streams[PROGRAM_STREAMS], bool gated)
{
    static char *usual[] = {"PATH=" PROGRAM_PATH, NULL};
    struct frame_command limits;
    char **argv = program_read_command(command, length, &limits);
    sigset_t none;

    sigemptyset(&none);
    signal(SIGPIPE, SIG_DFL);
    signal(SIGXFSZ, SIG_IGN); /* so that a write past the file limit fails, and does not kill */
    sigprocmask(SIG_SETMASK, &none, NULL);
    if (argv && (!gated || putenv("RUNMOAT_GATE=3") == 0) && program_take_streams(streams) == 0 &&
        program_confine(is_nested) == 0 && program_limit(&limits, is_gvisor) == 0) {
        char **variables = environ;

        environ = usual; /* the interpreter is looked for here, whatever PATH the job has set */
        execvpe(argv[0], argv, variables);
    }
    dprintf(streams[2], "could not start the program: %s\n", strerror(errno));
    _exit(127);
}

/* Fills in the runner's ends of the child's streams, and gives the child's own. */
static void make_streams(struct child *child, bool gated, enum channel channel, int streams[PROGRAM_STREAMS])
{
    int in[2] = {-1, -1}, out[2], err[2], pair[2] = {-1, -1};

    if (channel != CHANNEL_STDIN)
        in[0] = streams_open_input();
    /* The program can open /dev/stdout only if the pipe is its own. */
    identity_create_as_program(true);
    if (pipe2(out, O_CLOEXEC) < 0 || pipe2(err, O_CLOEXEC) < 0 ||
        (channel == CHANNEL_STDIN && pipe2(in, O_CLOEXEC) < 0) ||
        ((gated || channel == CHANNEL_SOCKET) && socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0))
        wire_fault("make pipes");
    identity_create_as_program(false);

    *child = (struct child){.output = {out[0], err[0], gated ? -1 : pair[0]},
                            .input = channel == CHANNEL_SOCKET ? fcntl(pair[0], F_DUPFD_CLOEXEC, 0) : in[1],
                            .gate = gated ? pair[0] : -1};
    memcpy(streams, (int[]){in[0], out[1], err[1], pair[1]}, PROGRAM_STREAMS * sizeof *streams);
    fcntl(out[0], F_SETFL, O_NONBLOCK);
    fcntl(err[0], F_SETFL, O_NONBLOCK);
    if (child->input >= 0)
        fcntl(child->input, F_SETFL, O_NONBLOCK);
}

pid_t child_spawn(char *command, size_t length, const int streams[PROGRAM_STREAMS])
{
    struct frame_command head;
    pid_t pid;

    memcpy(&head, command, sizeof head);
    share_publish(head.share);
    pid = fork();
    if (pid == 0)
        exec_command(command, length, streams, false);
    return pid;
}

void child_start(struct child *child, char *command, size_t length, bool gated, enum channel channel)
{
    int streams[PROGRAM_STREAMS];
    struct frame_command head;
    char ready;

    memcpy(&head, command, sizeof head);
    share_publish(head.share);
    make_streams(child, gated, channel, streams);
    child->pid = forked_offer(command, length, streams);
    if (child->pid == 0 && (child->pid = fork()) == 0)
        exec_command(command, length, streams, gated);
    if (child->pid < 0)
        wire_fault("start a process");
    for (int i = 0; i < PROGRAM_STREAMS; i++)
        if (streams[i] >= 0)
            close(streams[i]);
    errno = ESRCH;
    if (gated && read(child->gate, &ready, 1) != 1)
        wire_fault("pre-start the interpreter");
}

void child_release(struct child *child, const char *differences)
{
    /* If the child has died meanwhile, its wait status says so. */
    dprintf(child->gate, "g%s", differences ? differences : "");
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
