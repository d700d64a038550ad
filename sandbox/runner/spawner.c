#include "spawner.h"

#include "nested.h"
#include "wire.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Returns how many descriptors came with it. Once the launcher has gone it exits, which ends every sandbox. */
static size_t receive_order(struct spawn_order *order, int fds[SPAWN_MOST_FDS])
{
    union {
        struct cmsghdr header;
        char bytes[CMSG_SPACE(SPAWN_MOST_FDS * sizeof(int))];
    } control = {0};
    struct msghdr message = {.msg_iov = &(struct iovec){order, sizeof *order},
                             .msg_iovlen = 1,
                             .msg_control = control.bytes,
                             .msg_controllen = sizeof control.bytes};
    size_t count;

    if (recvmsg(STDIN_FILENO, &message, MSG_CMSG_CLOEXEC) != sizeof *order || control.header.cmsg_type != SCM_RIGHTS)
        _exit(0);
    count = (control.header.cmsg_len - CMSG_LEN(0)) / sizeof *fds;
    errno = EPROTO;
    if (count != 2 + order->cgroup_count + (order->layer_mount != NO_LAYER))
        wire_fault("understand an order");
    memcpy(fds, control.bytes + CMSG_LEN(0), count * sizeof *fds);
    return count;
}

static void map_ids(pid_t runner, const char *file, uint32_t first_id)
{
    char path[40], lines[64];
    int length = snprintf(lines, sizeof lines, "0 %u 1\n%d %u 1\n", first_id, PROGRAM_UID, first_id + 1), fd;

    snprintf(path, sizeof path, "/proc/%d/%s", runner, file);
    fd = open(path, O_WRONLY | O_CLOEXEC);
    if (fd < 0 || write(fd, lines, (size_t)length) != length)
        wire_fault("give a sandbox its host ids");
    close(fd);
}

/*
 * A process cannot map two ids for itself, so this helper clones the runner, maps them, and exits. It joins the cgroup
 * first, so that all which is made for the sandbox is charged to it. Only the runner returns.
 */
static void make_sandbox(const struct spawn_order *order, const int *fds, size_t count)
{
    int mapped[2];
    pid_t runner;
    char byte = 0;

    signal(SIGCHLD, SIG_DFL);
    if (dup2(fds[0], STDIN_FILENO) < 0 || dup2(fds[1], STDOUT_FILENO) < 0)
        _exit(1);
    for (uint32_t i = 0; i < order->cgroup_count; i++)
        if (write(fds[2 + i], "0", 1) < 0)
            wire_fault("join a sandbox's cgroup");
    runner = pipe2(mapped, O_CLOEXEC) < 0
                 ? -1
                 : (pid_t)syscall(SYS_clone, CLONE_NEWUSER | CLONE_NEWPID | SIGCHLD, 0, 0, 0, 0);
    if (runner < 0)
        wire_fault("make a user and a pid namespace");
    if (runner > 0) {
        map_ids(runner, "uid_map", order->first_id);
        map_ids(runner, "gid_map", order->first_id);
        _exit(write(mapped[1], &byte, 1) != 1);
    }
    close(mapped[1]);
    if (read(mapped[0], &byte, 1) != 1)
        _exit(1);
    nested_furnish(order, fds[count - 1]);
    closefrom(STDERR_FILENO);
    if (open("/dev/null", O_WRONLY) != STDERR_FILENO)
        wire_fault("open /dev/null");
}

void spawner_serve(void)
{
    if ((mkdir("/dev/pts", 0755) < 0 && errno != EEXIST) || (mkdir("/dev/shm", 0755) < 0 && errno != EEXIST))
        wire_fault("make folders in /dev");
    signal(SIGCHLD, SIG_IGN); /* so that the kernel collects helpers and runners */
    for (;;) {
        struct spawn_order order;
        int fds[SPAWN_MOST_FDS];
        size_t count = receive_order(&order, fds);

        /* If the fork fails, the worker sees the sandbox's pipe close, and tries again. */
        if (fork() == 0) {
            make_sandbox(&order, fds, count);
            return;
        }
        while (count > 0)
            close(fds[--count]);
    }
}
