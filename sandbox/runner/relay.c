#include "relay.h"

#include "watch.h"
#include "wire.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* How long processes that outlive the program may go on writing, as the tee in "exec > >(tee log)" does. */
#define LINGER_MS 100

struct input {
    char block[FRAME_MAX_BYTES];
    size_t start, end; /* the part of block that is still to be written */
    size_t unread;     /* bytes that are still with the worker */
};

static int child_signals = -1;

void relay_init(void)
{
    sigset_t set;

    sigemptyset(&set);
    sigaddset(&set, SIGCHLD);
    sigprocmask(SIG_SETMASK, &set, NULL);
    signal(SIGPIPE, SIG_IGN);
    child_signals = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
    if (child_signals < 0)
        wire_fault("watch for exits");
}

static long now_ms(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void close_stream(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

/* Sends one piece of a stream. False means that there is no more for now. */
static bool pass_output(struct child *child, int stream)
{
    static char block[FRAME_MAX_BYTES];
    ssize_t got = read(child->output[stream], block, sizeof block);

    if (got > 0)
        wire_send(stream == 0 ? FRAME_STDOUT : FRAME_STDERR, block, (size_t)got, NULL, 0);
    else if (got == 0 || errno != EAGAIN)
        close_stream(&child->output[stream]);
    return got > 0;
}

static void pass_input(struct child *child, struct input *input)
{
    ssize_t written;

    if (input->start == input->end) {
        input->start = 0;
        input->end = input->unread < sizeof input->block ? input->unread : sizeof input->block;
        input->unread -= input->end;
        wire_read(input->block, input->end);
    }
    written = write(child->input, input->block + input->start, input->end - input->start);
    if (written > 0)
        input->start += (size_t)written;
    if ((written < 0 && errno != EAGAIN) || (input->start == input->end && input->unread == 0))
        close_stream(&child->input);
}

/* Reaps whatever has ended, orphans included. True if the child itself has. */
static bool reap(pid_t child, struct frame_exit *result)
{
    struct signalfd_siginfo info;
    struct rusage usage;
    bool ended = false;
    int status;

    while (read(child_signals, &info, sizeof info) > 0)
        continue;
    for (pid_t pid; (pid = wait4(-1, &status, WNOHANG | __WALL, &usage)) > 0;)
        if (pid == child) {
            *result = (struct frame_exit){status, (uint32_t)usage.ru_maxrss};
            ended = true;
        }
    return ended;
}

static void finish(struct child *child)
{
    child_kill_all();
    for (int stream = 0; stream < 2; stream++)
        while (child->output[stream] >= 0 && pass_output(child, stream))
            continue;
    child_forget(child);
}

struct frame_exit relay_run(struct child *child, size_t input_length, bool announce)
{
    static struct input input;
    struct frame_exit result = {0};
    long deadline = 0; /* set once the child has ended */

    input.start = input.end = 0;
    input.unread = input_length;
    if (input_length == 0)
        close_stream(&child->input);
    while (!deadline || child->output[0] >= 0 || child->output[1] >= 0) {
        struct pollfd fds[] = {{child->output[0], POLLIN, 0},
                               {child->output[1], POLLIN, 0},
                               {child->input, POLLOUT, 0},
                               {child_signals, POLLIN, 0},
                               {STDIN_FILENO, 0, 0}};
        long timeout = deadline ? deadline - now_ms() : -1;

        if (deadline && timeout <= 0)
            break;
        if (watch_space())
            timeout = WATCH_SPACE_MS;
        if (poll(fds, sizeof fds / sizeof *fds, (int)timeout) < 0)
            continue;
        if (fds[4].revents) {
            finish(child);
            _exit(0);
        }
        for (int stream = 0; stream < 2; stream++)
            if (fds[stream].revents)
                pass_output(child, stream);
        if (fds[2].revents)
            pass_input(child, &input);
        if (fds[3].revents && reap(deadline ? 0 : child->pid, &result)) {
            deadline = now_ms() + LINGER_MS;
            if (announce)
                wire_send(FRAME_EXITED, &result, sizeof result, NULL, 0);
        }
    }
    watch_survivors();
    finish(child);
    return result;
}
