#include "relay.h"

#include "clock.h"
#include "feed.h"
#include "leftovers.h"
#include "outbox.h"
#include "watch.h"
#include "wire.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

/*
 * Waking for each line would cost more than printing it does. So after this many small reads in a row, each soon after
 * the last, output is left to gather for a moment.
 */
#define CHATTY_READS 32
#define SMALL_READ_BYTES 16384
#define SOON_US 5000
#define GATHER_MS 2

static long prepared_cpu_us, setup_cpu_us, started_us, last_read_us, chatty_reads;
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

int relay_child_signals(void)
{
    return child_signals;
}

static long read_clock_us(clockid_t clock)
{
    return read_clock_ns(clock) / 1000;
}

void relay_prepare(void)
{
    prepared_cpu_us = read_clock_us(CLOCK_PROCESS_CPUTIME_ID);
}

void relay_start(void)
{
    setup_cpu_us = read_clock_us(CLOCK_PROCESS_CPUTIME_ID) - prepared_cpu_us;
    started_us = read_clock_us(CLOCK_MONOTONIC);
    wire_send(FRAME_STARTED, NULL, 0, NULL, 0);
}

struct frame_exit relay_exit(int wait_status, long max_rss_kb)
{
    return (struct frame_exit){wait_status, (uint32_t)max_rss_kb,
                               (uint64_t)(read_clock_us(CLOCK_MONOTONIC) - started_us), (uint64_t)setup_cpu_us};
}

static void count_read(ssize_t bytes)
{
    long now_us = read_clock_us(CLOCK_MONOTONIC);

    chatty_reads = bytes < SMALL_READ_BYTES && now_us - last_read_us < SOON_US ? chatty_reads + 1 : 0;
    last_read_us = now_us;
}

/* Sends one piece of a stream. False means that there is no more for now. */
static bool pass_output(struct child *child, int stream)
{
    static const enum frame_type types[CHILD_OUTPUTS] = {FRAME_STDOUT, FRAME_STDERR, FRAME_REPLY};
    static char block[FRAME_MAX_BYTES];
    ssize_t got = read(child->output[stream], block, sizeof block);

    if (got > 0) {
        wire_send(types[stream], block, (size_t)got, NULL, 0);
        count_read(got);
    } else if (got == 0 || errno != EAGAIN) {
        close(child->output[stream]);
        child->output[stream] = -1;
    }
    return got > 0;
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
            *result = relay_exit(status, usage.ru_maxrss);
            ended = true;
        }
    return ended;
}

/* It is called only while nothing waits, so a program that does not read holds up the worker. */
static void receive_input(void)
{
    struct frame_header frame = wire_next_frame();

    if (frame.type != FRAME_INPUT)
        wire_out_of_turn();
    feed_receive(frame.length);
}

static void finish(struct child *child)
{
    if (child->has_company)
        kill(-child->pid, SIGKILL);
    else
        child_kill_all();
    for (int stream = 0; stream < CHILD_OUTPUTS; stream++)
        while (child->output[stream] >= 0 && pass_output(child, stream))
            continue;
    child_forget(child);
}

struct frame_exit relay_run(struct child *child, bool announce)
{
    struct frame_exit result = {0};
    struct leftovers leftovers = {0};
    /* With a channel, someone waits for each thing that it says, and none is left to gather. */
    bool has_channel = child->input >= 0, has_ended = false;

    while (!has_ended || child->output[0] >= 0 || child->output[1] >= 0) {
        struct pollfd fds[] = {{child->output[0], POLLIN, 0},
                               {child->output[1], POLLIN, 0},
                               {child->output[2], POLLIN, 0},
                               {child_signals, POLLIN, 0},
                               {STDIN_FILENO, has_channel && !feed_is_waiting() ? POLLIN : 0, 0},
                               {feed_is_waiting() ? child->input : -1, POLLOUT, 0}};
        long timeout = has_ended ? leftovers.deadline_ms - now_ms() : -1;

        if (has_ended && timeout <= 0) {
            if (leftovers_extend(&leftovers))
                continue;
            break;
        }
        if (watch_space())
            timeout = WATCH_SPACE_MS;
        if (chatty_reads > CHATTY_READS && !has_ended && !has_channel)
            poll(fds + 3, 2, GATHER_MS);
        if (poll(fds, sizeof fds / sizeof *fds, (int)timeout) < 0)
            continue;
        if (fds[4].revents & ~POLLIN) {
            finish(child);
            outbox_send();
            _exit(0);
        }
        for (int stream = 0; stream < CHILD_OUTPUTS; stream++)
            if (fds[stream].revents)
                pass_output(child, stream);
        if (fds[4].revents)
            receive_input();
        if (fds[4].revents || fds[5].revents)
            feed_write(&child->input);
        if (fds[3].revents && reap(has_ended ? 0 : child->pid, &result)) {
            has_ended = true;
            leftovers = leftovers_begin(0);
            if (announce)
                wire_send(FRAME_EXITED, &result, sizeof result, NULL, 0);
        }
    }
    if (!child->has_company)
        watch_survivors();
    finish(child);
    return result;
}
