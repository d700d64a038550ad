/*
 * The interpreters that hold a session's variables, one for each language. Each has a socket as descriptor 3:
 *
 * 1. The runner writes the cell to /build/cell and its input to /build/stdin, and sends one byte.
 * 2. The interpreter opens both, and sends INTERPRETER_BEGAN and a zero. From then on, SIGINT is to stop the cell.
 * 3. It flushes its output, and sends INTERPRETER_ENDED and the cell's exit code.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#define INTERPRETER_BEGAN 'b'
#define INTERPRETER_ENDED 'e'

struct interpreter {
    pid_t pid; /* 0 while none is running */
    int socket;
    bool has_variables;
    bool has_lost_variables; /* and none of its own cells has been told yet */
};

/* The one of that number, which is started if it is not running. NULL, with errno set, if it cannot be. */
struct interpreter *interpreters_start(uint32_t number, char *command, size_t length);

/* Reads a cell of length bytes from the worker, for the next call of interpreter_evaluate. */
void interpreters_receive_cell(size_t length);

void interpreter_evaluate(struct interpreter *interpreter);

/* Returns its next message's first byte, with the second in *code; or 0 if there is none. */
int interpreter_read(struct interpreter *interpreter, int *code);

/* Call it for each process that has been reaped. */
void interpreters_note_exit(pid_t pid);

/* Whether the cell that has just ended should be told that variables are gone. own is its interpreter, or NULL. */
bool interpreters_take_loss(struct interpreter *own);
