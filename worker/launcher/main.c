/*
 * The launcher: the one process of runmoat's that stays root. "runmoat worker" starts it, and then gives up root
 * itself. It does for that worker what needs root, and removes everything when the worker goes.
 *
 *   common/launch_protocol.h  all that the worker can ask
 *   requests.c                checks each request, and carries it out
 *   launches.c                containers and sandboxes: their ids, cgroups, deadlines and removal
 *   runtime.c, bundle.c       start a container with crun, runc or runsc
 *   namespaces.c, mounts.c    what the launcher makes for a container itself; images and layers
 *   setup.c, reaper.c         prepare the host; clean up after launchers that died
 *
 * It reads only its worker's requests, the kernel's files, and records that root wrote. It reads nothing from a
 * container: their output goes straight to the worker.
 */
#include "common/clock.h"
#include "common/message.h"
#include "launcher/launches.h"
#include "launcher/reaper.h"
#include "launcher/requests.h"
#include "launcher/setup.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define REAP_EVERY_MS 30000

/* A reply that the worker has yet to make room for. Until it has, no request is read, and deadlines are still kept. */
static struct answer unsent;
static bool has_unsent;

/* False if the worker has gone. */
static bool send_answer(void)
{
    if (message_send(LAUNCH_SOCKET_FD, &unsent.reply, sizeof unsent.reply, unsent.fds, unsent.fd_count) < 0)
        return errno == EAGAIN;
    while (unsent.fd_count > 0)
        close(unsent.fds[--unsent.fd_count]);
    has_unsent = false;
    return true;
}

/* False if the worker has gone, or has sent something that is not a request. Descriptors that it sends are dropped. */
static bool serve_request(struct state *state)
{
    struct launch_request request;

    if (recv(LAUNCH_SOCKET_FD, &request, sizeof request, MSG_DONTWAIT | MSG_TRUNC) != sizeof request)
        return false;
    has_unsent = requests_answer(state, &request, &unsent);
    return !has_unsent || send_answer();
}

/* Collects runtimes and the containers that they leave behind. False on a signal to stop. */
static bool take_signals(int signals)
{
    struct signalfd_siginfo info;

    while (read(signals, &info, sizeof info) > 0)
        if (info.ssi_signo != SIGCHLD)
            return false;
    while (waitpid(-1, NULL, WNOHANG) > 0)
        continue;
    return true;
}

/* In a child, since it can block. */
static void reap_others(const struct state *state)
{
    struct error err;

    if (fork() != 0)
        return;
    closefrom(LAUNCH_SOCKET_FD);
    _exit(reaper_run(state->settings.run_dir, NULL, NULL, &err) < 0);
}

static void serve(struct state *state, int signals)
{
    for (int64_t reap_at_ms = 0;;) {
        struct pollfd fds[] = {{LAUNCH_SOCKET_FD, has_unsent ? POLLOUT : POLLIN, 0}, {signals, POLLIN, 0}};
        int64_t next_ms = launches_keep_deadlines(state);

        if (clock_ms() >= reap_at_ms) {
            reap_others(state);
            reap_at_ms = clock_ms() + REAP_EVERY_MS;
        }
        next_ms = MIN(next_ms, reap_at_ms) - clock_ms();
        if (poll(fds, COUNT(fds), (int)MAX(next_ms, 0)) < 0)
            continue;
        if ((fds[1].revents && !take_signals(signals)) || (fds[0].revents & POLLHUP) ||
            (fds[0].revents && !(has_unsent ? send_answer() : serve_request(state))))
            return;
    }
}

int main(void)
{
    static struct state state = {.layers = -1, .id_lock = -1, .record_lock = -1};
    struct error err;
    sigset_t watched;
    int signals;
    bool ready;

    if (geteuid() != 0 || fcntl(LAUNCH_SOCKET_FD, F_SETFD, FD_CLOEXEC) < 0 ||
        recv(LAUNCH_SOCKET_FD, &state.settings, sizeof state.settings, MSG_TRUNC) != sizeof state.settings) {
        fputs("runmoat-launcher: only \"runmoat worker\" of the same version starts this, as root\n", stderr);
        return 1;
    }
    sigemptyset(&watched);
    sigaddset(&watched, SIGCHLD);
    sigaddset(&watched, SIGTERM);
    sigaddset(&watched, SIGHUP);
    sigprocmask(SIG_BLOCK, &watched, NULL);
    signals = signalfd(-1, &watched, SFD_CLOEXEC | SFD_NONBLOCK);
    ready = (signals < 0 ? error_errno(&err, "could not watch for signals") : setup_open(&state, &err)) == 0;
    requests_describe(ready ? NULL : &err, &unsent.reply);
    if (send_answer() && ready)
        serve(&state, signals);
    shutdown(LAUNCH_SOCKET_FD, SHUT_RDWR);
    launches_remove_all(&state);
    setup_close(&state);
    take_signals(signals);
    return ready ? 0 : 1;
}
