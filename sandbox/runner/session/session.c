#include "session.h"

#include "../build.h"
#include "../child.h"
#include "../clock.h"
#include "../collect.h"
#include "../feed.h"
#include "../leftovers.h"
#include "../outbox.h"
#include "../relay.h"
#include "../share.h"
#include "../streams.h"
#include "../wire.h"
#include "cell.h"
#include "output.h"
#include "upload.h"

#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

struct session {
    struct cell cell;
    bool is_compiling;
    struct frame_go limits;

    /* For the next cell */
    char *command;
    size_t command_length;
    bool evaluates;
    uint32_t interpreter;
};

static void reap(struct session *session)
{
    struct signalfd_siginfo info;
    struct rusage usage;
    int status;

    while (read(relay_child_signals(), &info, sizeof info) > 0)
        continue;
    for (pid_t pid; (pid = wait4(-1, &status, WNOHANG | __WALL, &usage)) > 0;) {
        cell_note_exit(&session->cell, pid, status, usage.ru_maxrss);
        interpreters_note_exit(pid);
    }
}

static void receive_command(struct session *session, size_t length)
{
    free(session->command);
    session->command = child_read_command(length);
    session->command_length = length;
}

static void forget_command(struct session *session)
{
    free(session->command);
    session->command = NULL;
    session->evaluates = false;
}

/* What was printed before now is the session's own, and not the cell's. */
static void announce_start(struct session *session)
{
    reap(session);
    feed_reset();
    output_send();
    relay_start();
}

static void compile(struct session *session, size_t length)
{
    receive_command(session, length);
    streams_renew_input();
    build_set_writable(true);
    announce_start(session);
    session->is_compiling = true;
    cell_run_command(&session->cell, session->command, session->command_length, false);
    forget_command(session);
}

static void run(struct session *session, size_t length)
{
    bool is_interactive;

    wire_read(&session->limits, sizeof session->limits);
    is_interactive = session->limits.channel == CHANNEL_STDIN;
    streams_renew_input();
    streams_receive_input(length - sizeof session->limits);
    share_publish(session->limits.share);
    outbox_open(session->limits.display_bytes);
    announce_start(session);
    if (upload_report_failure() || !session->command)
        cell_run_nothing(&session->cell);
    else if (session->evaluates)
        cell_evaluate(&session->cell, session->interpreter, session->command, session->command_length, is_interactive);
    else
        cell_run_command(&session->cell, session->command, session->command_length, is_interactive);
    forget_command(session);
}

/* What a command has left running may still hold its last output. Whatever outlasts this wait goes on running. */
static void wait_for_leftovers(struct session *session, pid_t group)
{
    struct leftovers leftovers = leftovers_begin(group);

    while (kill(-group, 0) == 0) {
        struct pollfd fds[] = {
            {output_reader(0), POLLIN, 0}, {output_reader(1), POLLIN, 0}, {relay_child_signals(), POLLIN, 0}};
        long left_ms = leftovers.deadline_ms - now_ms();

        if (left_ms > 0)
            poll(fds, sizeof fds / sizeof *fds, (int)left_ms);
        else if (!leftovers_extend(&leftovers))
            break;
        output_send();
        reap(session);
    }
    output_send();
}

static void finish(struct session *session)
{
    struct cell *cell = &session->cell;

    output_send();
    if (session->is_compiling) {
        build_set_writable(false);
        wire_send(FRAME_COMPILED, &cell->exit, sizeof cell->exit, NULL, 0);
    } else {
        reap(session);
        if (interpreters_take_loss(cell->interpreter))
            wire_send(FRAME_VARIABLES_LOST, NULL, 0, NULL, 0);
        wire_send(FRAME_EXITED, &cell->exit, sizeof cell->exit, NULL, 0);
        if (cell->pid > 0 && !cell->interpreter)
            wait_for_leftovers(session, cell->pid);
        outbox_send();
        outbox_open(session->limits.display_bytes);
        if (!session->limits.discards_files)
            collect_cell_changes(&session->limits);
        wire_send(FRAME_DONE, NULL, 0, NULL, 0);
    }
    session->is_compiling = false;
    cell_forget(cell);
    relay_prepare();
}

/* Input or an interrupt may come just after its cell has ended, and then does nothing. */
static void handle_frame(struct session *session, struct frame_header frame)
{
    uint32_t kills_at_once;

    if (session->cell.pid && frame.type != FRAME_INPUT && frame.type != FRAME_INTERRUPT)
        wire_out_of_turn();
    switch (frame.type) {
    case FRAME_FILE:
        workspace_receive(frame.length, upload_write);
        break;
    case FRAME_COMPILE:
        compile(session, frame.length);
        break;
    case FRAME_COMMAND:
        receive_command(session, frame.length);
        break;
    case FRAME_EVALUATE:
        wire_read(&session->interpreter, sizeof session->interpreter);
        interpreters_receive_cell(frame.length - sizeof session->interpreter);
        session->evaluates = true;
        break;
    case FRAME_GO:
        run(session, frame.length);
        break;
    case FRAME_INPUT:
        feed_receive(frame.length);
        break;
    case FRAME_INTERRUPT:
        wire_read(&kills_at_once, sizeof kills_at_once);
        cell_interrupt(&session->cell, kills_at_once);
        break;
    default:
        wire_out_of_turn();
    }
}

void session_serve(void)
{
    struct session session = {.cell.input = -1};
    struct cell *cell = &session.cell;

    for (;;) {
        struct pollfd fds[] = {{output_reader(0), POLLIN, 0},
                               {output_reader(1), POLLIN, 0},
                               {relay_child_signals(), POLLIN, 0},
                               {STDIN_FILENO, POLLIN, 0},
                               {cell->interpreter ? cell->interpreter->socket : -1, POLLIN, 0},
                               {cell->has_begun && feed_is_waiting() ? cell->input : -1, POLLOUT, 0}};

        if (poll(fds, sizeof fds / sizeof *fds, cell_timeout_ms(cell)) < 0)
            continue;
        if (fds[0].revents || fds[1].revents)
            output_send();
        if (fds[2].revents)
            reap(&session);
        if (fds[3].revents)
            handle_frame(&session, wire_next_frame());
        cell_advance(cell);
        if (cell->has_ended)
            finish(&session);
    }
}
