#include "forked.h"

#include "descriptors.h"
#include "fork_protocol.h"
#include "wire.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static int to_fork = -1;
static pid_t fork_pid;

int forked_request(int template, const int *cgroups, size_t cgroup_count)
{
    int fds[REQUEST_CGROUPS + MOST_CGROUPS], control[2], done[2];
    char byte = 0;

    fds[REQUEST_RUNNER] = (int)syscall(SYS_pidfd_open, getpid(), 0);
    if (fds[REQUEST_RUNNER] < 0 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, control) < 0 ||
        pipe2(done, O_CLOEXEC) < 0)
        wire_fault("ask for a fork");
    fds[REQUEST_CONTROL] = control[1];
    fds[REQUEST_DONE] = done[1];
    memcpy(fds + REQUEST_CGROUPS, cgroups, cgroup_count * sizeof *cgroups);
    /* The template has no capability in the container, so it can enter the namespaces only of a dumpable process. */
    prctl(PR_SET_DUMPABLE, 1);
    descriptors_send(template, &byte, 1, fds, REQUEST_CGROUPS + cgroup_count);
    for (int i = 0; i < REQUEST_CGROUPS; i++)
        close(fds[i]);
    if (read(done[0], &byte, 1) != 0 || prctl(PR_SET_DUMPABLE, 0) < 0)
        wire_fault("wait for a fork");
    close(done[0]);
    return control[0];
}

void forked_adopt(int control)
{
    to_fork = control;
    if (read(control, &fork_pid, sizeof fork_pid) != sizeof fork_pid)
        forked_discard();
}

/* No other process has been started while there is a fork. */
void forked_discard(void)
{
    if (to_fork < 0)
        return;
    close(to_fork);
    to_fork = -1;
    kill(-1, SIGKILL);
    while (waitpid(-1, NULL, __WALL) > 0)
        continue;
}

pid_t forked_offer(const char *command, size_t length, const int streams[PROGRAM_STREAMS])
{
    size_t count = PROGRAM_STREAMS - (streams[PROGRAM_STREAMS - 1] < 0);
    char taken;

    if (to_fork < 0 || descriptors_send(to_fork, &(uint64_t){length}, sizeof(uint64_t), streams, count) < 0 ||
        send(to_fork, command, length, MSG_NOSIGNAL) != (ssize_t)length || read(to_fork, &taken, 1) != 1) {
        forked_discard();
        return 0;
    }
    close(to_fork);
    to_fork = -1;
    wire_send(FRAME_FORKED, NULL, 0, NULL, 0);
    return fork_pid;
}
