#include "cell.h"

#include "../child.h"
#include "../clock.h"
#include "../feed.h"
#include "../identity.h"
#include "../relay.h"
#include "../streams.h"
#include "../wire.h"
#include "output.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* A process ignores SIGINT while it is in system(), so one signal may not be enough. */
#define SIGNAL_AGAIN_MS 500
#define LOOK_AGAIN_MS 20
#define MOST_PIDS_TRIED 65536
#define COULD_NOT_START 127

/* The last pid that the sandbox gave out. Under gVisor it is always 0. */
static pid_t newest_pid(void)
{
    static int fd = -1;
    char text[128] = "";

    fd = fd >= 0 ? fd : open("/proc/loadavg", O_RDONLY | O_CLOEXEC);
    return pread(fd, text, sizeof text - 1, 0) > 0 && strrchr(text, ' ') ? (pid_t)strtol(strrchr(text, ' '), NULL, 10)
                                                                         : 0;
}

/*
 * A command has a process group of its own. An interpreter's group also holds what earlier cells left running, so only
 * the processes that have started since this cell began are signalled with it. tgkill passes over threads' ids.
 */
static void signal_cell(const struct cell *cell, int number)
{
    if (!cell->interpreter && kill(-cell->pid, number) == 0)
        return;
    for (pid_t pid = newest_pid(), tried = 0; pid > cell->newest_before && tried < MOST_PIDS_TRIED; pid--, tried++)
        if (pid != cell->pid && getsid(pid) == cell->pid)
            syscall(SYS_tgkill, pid, pid, number);
    kill(cell->pid, number);
}

static void end(struct cell *cell, int wait_status, long max_rss_kb)
{
    cell->exit = relay_exit(wait_status, max_rss_kb);
    cell->has_ended = true;
}

static void fail_to_start(struct cell *cell)
{
    char message[128];
    int length = snprintf(message, sizeof message, "could not start the program: %s\n", strerror(errno));

    wire_send(FRAME_STDERR, message, (size_t)length, NULL, 0);
    end(cell, W_EXITCODE(COULD_NOT_START, 0), 0);
}

void cell_run_command(struct cell *cell, char *command, size_t length, bool is_interactive)
{
    int in[2] = {is_interactive ? -1 : streams_open_input(), -1};

    if (is_interactive) {
        identity_create_as_program(true);
        if (pipe2(in, O_CLOEXEC) < 0 || fcntl(in[1], F_SETFL, O_NONBLOCK) < 0)
            wire_fault("make pipes");
        identity_create_as_program(false);
    }
    *cell = (struct cell){.has_begun = true, .input = in[1], .newest_before = newest_pid()};
    cell->pid = child_spawn(command, length, (int[]){in[0], output_writer(0), output_writer(1), -1});
    if (cell->pid < 0)
        fail_to_start(cell);
    close(in[0]);
}

void cell_evaluate(struct cell *cell, uint32_t interpreter, char *command, size_t length, bool is_interactive)
{
    *cell = (struct cell){.is_interactive = is_interactive, .input = is_interactive ? streams_make_input_pipe() : -1};
    cell->interpreter = interpreters_start(interpreter, command, length);
    if (!cell->interpreter) {
        fail_to_start(cell);
        return;
    }
    cell->pid = cell->interpreter->pid;
    cell->newest_before = newest_pid();
    interpreter_evaluate(cell->interpreter);
}

void cell_run_nothing(struct cell *cell)
{
    *cell = (struct cell){.input = -1};
    end(cell, 0, 0);
}

void cell_interrupt(struct cell *cell, bool kills_at_once)
{
    if (cell->pid <= 0 || (cell->kill_at_ms && !kills_at_once))
        return;
    cell->signal_at_ms = now_ms();
    cell->kill_at_ms = now_ms() + (kills_at_once ? 0 : INTERRUPT_GRACE_MS);
}

void cell_note_exit(struct cell *cell, pid_t pid, int wait_status, long max_rss_kb)
{
    if (pid != cell->pid || cell->has_ended)
        return;
    if (!cell->interpreter && cell->kill_at_ms)
        kill(-pid, SIGKILL); /* a shell's background jobs ignore SIGINT */
    end(cell, wait_status, max_rss_kb);
}

void cell_advance(struct cell *cell)
{
    bool is_killed = cell->kill_at_ms && now_ms() >= cell->kill_at_ms;
    int code = 0, message = cell->interpreter && !cell->has_ended ? interpreter_read(cell->interpreter, &code) : 0;

    cell->has_begun = cell->has_begun || message == INTERPRETER_BEGAN;
    /* One that is being killed ends when it is reaped, so that the next cell does not go to a dying interpreter. */
    if (message == INTERPRETER_ENDED && cell->has_begun && !is_killed)
        end(cell, W_EXITCODE(code, 0), 0);
    if (cell->pid <= 0 || cell->has_ended)
        return;
    if (cell->has_begun)
        feed_write(&cell->input);
    if (cell->is_interactive && cell->input < 0)
        streams_wake_readers();
    if (is_killed) {
        signal_cell(cell, SIGKILL);
    } else if (cell->kill_at_ms && cell->has_begun && now_ms() >= cell->signal_at_ms) {
        signal_cell(cell, SIGINT);
        cell->signal_at_ms = now_ms() + SIGNAL_AGAIN_MS;
    }
}

int cell_timeout_ms(const struct cell *cell)
{
    return cell->kill_at_ms || (cell->is_interactive && cell->input < 0) ? LOOK_AGAIN_MS : -1;
}

void cell_forget(struct cell *cell)
{
    if (cell->input >= 0)
        close(cell->input);
    feed_reset();
    *cell = (struct cell){.input = -1};
}
