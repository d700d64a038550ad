/* The cell that is running: a command, a compiler, or a cell that an interpreter evaluates. */
#pragma once

#include "../protocol.h"
#include "interpreters.h"

struct cell {
    pid_t pid;                       /* its command's or its interpreter's; 0 while no cell runs */
    struct interpreter *interpreter; /* NULL for a command */
    bool has_begun;                  /* it can be given input, and be interrupted */
    bool is_interactive, has_ended;
    struct frame_exit exit;
    int input;                        /* the pipe for an interactive cell's input, or -1 */
    pid_t newest_before;              /* the last pid that was given out before it began */
    int64_t signal_at_ms, kill_at_ms; /* 0 unless it has been interrupted */
};

/* Each of these three begins a cell, which may have ended at once. */
void cell_run_command(struct cell *cell, char *command, size_t length, bool is_interactive);
void cell_evaluate(struct cell *cell, uint32_t interpreter, char *command, size_t length, bool is_interactive);
void cell_run_nothing(struct cell *cell);

/* Does nothing while no cell runs. */
void cell_interrupt(struct cell *cell, bool kills_at_once);

/* Call it for each process that has been reaped. */
void cell_note_exit(struct cell *cell, pid_t pid, int wait_status, long max_rss_kb);

/* Reads what its interpreter has said, feeds it, and sends the signals that are due. */
void cell_advance(struct cell *cell);

/* How long cell_advance can wait, if nothing else happens; -1 for no limit. */
int cell_timeout_ms(const struct cell *cell);

/* Clears a cell that has ended. */
void cell_forget(struct cell *cell);
