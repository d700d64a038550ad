#include "spawner.h"

#include "descriptors.h"
#include "forked.h"
#include "nested.h"
#include "template.h"
#include "wire.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define FORK_FD 3

/* Returns how many descriptors came with it. Once the launcher has gone it exits, which ends every sandbox. */
static size_t receive_order(struct spawn_order *order, int fds[DESCRIPTORS_MOST])
{
    int count = descriptors_receive(STDIN_FILENO, order, sizeof *order, fds);

    if (count < 0)
        _exit(0);
    errno = EPROTO;
    if (order->cgroup_count > MOST_CGROUPS ||
        (size_t)count != 2 + order->cgroup_count + (order->template_role != NO_TEMPLATE) + (order->layers != 0))
        wire_fault("understand an order");
    return (size_t)count;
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
    int mapped[2], template = order->template_role == NO_TEMPLATE ? -1 : fds[2 + order->cgroup_count];
    pid_t runner;
    char byte = 0;

    signal(SIGCHLD, SIG_DFL);
    if (dup2(fds[0], STDIN_FILENO) < 0 || dup2(fds[1], STDOUT_FILENO) < 0)
        _exit(1);
    for (uint32_t i = 0; i < order->cgroup_count; i++)
        if (write(fds[2 + i], "0", 1) < 0)
            wire_fault("join a sandbox's cgroup");
    if (order->template_role == BE_TEMPLATE)
        template_start(template);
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
    if (template >= 0 && dup3(forked_request(template, fds + 2, order->cgroup_count), FORK_FD, O_CLOEXEC) < 0)
        wire_fault("keep hold of a fork");
    closefrom(FORK_FD + (template >= 0));
    if (close(STDERR_FILENO) < 0 || open("/dev/null", O_WRONLY) != STDERR_FILENO)
        wire_fault("open /dev/null");
    if (template >= 0)
        forked_adopt(FORK_FD);
}

void spawner_serve(void)
{
    if ((mkdir("/dev/pts", 0755) < 0 && errno != EEXIST) || (mkdir("/dev/shm", 0755) < 0 && errno != EEXIST))
        wire_fault("make folders in /dev");
    signal(SIGCHLD, SIG_IGN); /* so that the kernel collects helpers and runners */
    for (;;) {
        struct spawn_order order;
        int fds[DESCRIPTORS_MOST];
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
