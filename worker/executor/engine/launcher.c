#include "executor/engine/launcher.h"

#include "common/clock.h"
#include "common/message.h"
#include "common/process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* Silence is counted in ticks, and not by the clock, so that a worker which was itself frozen does not blame it. */
#define TICK_MS 1000
#define MOST_SILENT_TICKS 10
#define START_TIMEOUT_MS 60000
#define EXIT_TIMEOUT_MS 30000

struct question {
    STAILQ_ENTRY(question) link;
    launcher_reply *reply;
    void *owner;
};

struct launcher {
    uv_timer_t ticks; /* runs while a question is unanswered */
    uv_poll_t poll;
    int fd;
    pid_t pid;
    struct buf unsent; /* whole requests, for which the socket had no room */
    STAILQ_HEAD(, question) questions;
    int silent_ticks;
    bool is_frozen;
    struct error why_lost; /* its message is empty until it is lost */
    void (*lost)(void *owner, const struct error *why);
    void *owner;
};

static void on_socket(uv_poll_t *poll, int status, int events);

static void answer_first(struct launcher *launcher, const struct launch_reply *reply, const int *fds,
                         const struct error *err)
{
    AUTO_FREE struct question *question = STAILQ_FIRST(&launcher->questions);

    STAILQ_REMOVE_HEAD(&launcher->questions, link);
    launcher->silent_ticks = 0;
    if (STAILQ_EMPTY(&launcher->questions))
        uv_timer_stop(&launcher->ticks);
    question->reply(question->owner, reply, fds, err);
}

static void fail_questions(uv_timer_t *timer)
{
    struct launcher *launcher = timer->data;

    while (!STAILQ_EMPTY(&launcher->questions))
        answer_first(launcher, NULL, NULL, &launcher->why_lost);
}

static void lose(struct launcher *launcher, const char *why)
{
    error_set(&launcher->why_lost, "the launcher %s", why);
    uv_poll_stop(&launcher->poll);
    uv_timer_start(&launcher->ticks, fail_questions, 0, 0);
    if (launcher->lost)
        launcher->lost(launcher->owner, &launcher->why_lost);
}

static void on_tick(uv_timer_t *timer)
{
    struct launcher *launcher = timer->data;

    launcher->is_frozen = ++launcher->silent_ticks == MOST_SILENT_TICKS;
    if (launcher->is_frozen)
        lose(launcher, "has stopped answering");
}

/* If a send fails for good, reading will find that the launcher has gone. */
static void flush(struct launcher *launcher)
{
    const size_t size = sizeof(struct launch_request);
    size_t sent = 0;

    while (sent < launcher->unsent.length &&
           message_send(launcher->fd, launcher->unsent.data + sent, size, NULL, 0) == 0)
        sent += size;
    buf_drop_front(&launcher->unsent, sent);
}

static const struct error *error_of(const struct launch_reply *reply, struct error *err)
{
    if (!reply->message[0])
        return NULL;
    error_set(err, "%s", reply->message);
    error_hint(err, "%s", reply->hint);
    err->number = reply->number;
    return err;
}

static void on_socket(uv_poll_t *poll, int status, int events)
{
    struct launcher *launcher = poll->data;
    struct launch_reply reply;
    int fds[MESSAGE_MOST_FDS];
    struct error err;
    ssize_t got;

    if (events & UV_WRITABLE) {
        flush(launcher);
        uv_poll_start(poll, UV_READABLE | (launcher->unsent.length > 0 ? UV_WRITABLE : 0), on_socket);
    }
    got = message_receive(launcher->fd, &reply, sizeof reply, fds);
    if (got == sizeof reply && !STAILQ_EMPTY(&launcher->questions))
        answer_first(launcher, &reply, fds, error_of(&reply, &err));
    else if (got >= 0 || errno != EAGAIN || status < 0)
        lose(launcher, "has exited");
}

void launcher_send(struct launcher *launcher, const struct launch_request *request, launcher_reply *reply, void *owner)
{
    bool is_lost = launcher->why_lost.message[0];

    if (reply) {
        struct question *question = mem_zeroed(sizeof *question);

        *question = (struct question){.reply = reply, .owner = owner};
        if (STAILQ_EMPTY(&launcher->questions))
            uv_timer_start(&launcher->ticks, is_lost ? fail_questions : on_tick, is_lost ? 0 : TICK_MS, TICK_MS);
        STAILQ_INSERT_TAIL(&launcher->questions, question, link);
    }
    if (is_lost)
        return;
    buf_append(&launcher->unsent, request, sizeof *request);
    flush(launcher);
    if (launcher->unsent.length > 0)
        uv_poll_start(&launcher->poll, UV_READABLE | UV_WRITABLE, on_socket);
}

bool launcher_is_busy(const struct launcher *launcher)
{
    return !STAILQ_EMPTY(&launcher->questions);
}

bool launcher_has_gone(const struct launcher *launcher)
{
    return poll(&(struct pollfd){.fd = launcher->fd}, 1, 0) == 1;
}

/* It gets no variable, since those hold the worker's secrets. */
static _Noreturn void become_launcher(const char *program, int socket)
{
    if (dup2(socket, LAUNCH_SOCKET_FD) >= 0 && fcntl(LAUNCH_SOCKET_FD, F_SETFD, 0) == 0) {
        process_clean_slate(LAUNCH_SOCKET_FD + 1);
        execve(program, (char *const *)ARGV(program), (char *const[]){NULL});
    }
    _exit(EXEC_FAILED_STATUS);
}

static int greet(const struct launcher *launcher, const struct launch_settings *settings, const char *program,
                 struct error *err)
{
    struct launch_reply reply;

    if (message_send(launcher->fd, settings, sizeof *settings, NULL, 0) == 0 &&
        poll(&(struct pollfd){launcher->fd, POLLIN, 0}, 1, START_TIMEOUT_MS) == 1 &&
        recv(launcher->fd, &reply, sizeof reply, 0) == sizeof reply)
        return error_of(&reply, err) ? -1 : 0;
    error_set(err, "the launcher, %s, did not start", program);
    return error_hint(err, "It is installed with runmoat; in a checkout, run \"make\".");
}

struct launcher *launcher_start(uv_loop_t *loop, const struct launch_settings *settings, struct error *err)
{
    AUTO_FREE char *program = process_installed_path(LAUNCHER_PROGRAM);
    struct launcher *launcher;
    int ends[2];
    pid_t pid;

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0 || (pid = fork()) < 0) {
        error_errno(err, "could not start the launcher");
        return NULL;
    }
    if (pid == 0)
        become_launcher(program, ends[1]);
    close(ends[1]);
    launcher = mem_zeroed(sizeof *launcher);
    *launcher = (struct launcher){.fd = ends[0], .pid = pid};
    STAILQ_INIT(&launcher->questions);
    uv_timer_init(loop, &launcher->ticks);
    uv_poll_init(loop, &launcher->poll, launcher->fd);
    launcher->ticks.data = launcher->poll.data = launcher;
    uv_poll_start(&launcher->poll, UV_READABLE, on_socket);
    if (greet(launcher, settings, program, err) == 0)
        return launcher;
    launcher_close(launcher);
    return NULL;
}

void launcher_watch(struct launcher *launcher, void (*lost)(void *owner, const struct error *why), void *owner)
{
    launcher->lost = lost;
    launcher->owner = owner;
}

static void free_launcher(uv_handle_t *handle)
{
    free(handle->data);
}

void launcher_close(struct launcher *launcher)
{
    int64_t give_up_ms = clock_ms() + (launcher->is_frozen ? 0 : EXIT_TIMEOUT_MS);

    uv_close((uv_handle_t *)&launcher->ticks, free_launcher); /* the first handle to be closed is called back last */
    uv_close((uv_handle_t *)&launcher->poll, NULL);
    mem_close(&launcher->fd);
    buf_free(&launcher->unsent);
    while (waitpid(launcher->pid, NULL, WNOHANG) == 0 && clock_ms() < give_up_ms)
        clock_sleep_ms(2);
}
