/* The runner's end of the frame protocol. A broken connection to the worker ends the runner, and so the container. */
#pragma once

#include "protocol.h"

#include <stddef.h>

/* Reads exactly length bytes from the worker. */
void wire_read(void *data, size_t length);

/* The same, followed by a NUL. The caller frees it. */
char *wire_read_text(size_t length);

struct frame_header wire_next_frame(void);

/* Copies length bytes from the worker to fd. If fd does not take them, reads the rest and returns -1 with errno set. */
int wire_copy(int fd, size_t length);

/* Sends one frame whose payload is head followed by tail. */
void wire_send(enum frame_type type, const void *head, size_t head_length, const void *tail, size_t tail_length);

/* Sends up to length bytes of fd as frames of one type. */
void wire_send_file(enum frame_type type, int fd, size_t length);

/* Reports what could not be done, with errno, and exits. */
_Noreturn void wire_fault(const char *what);

/* Reports a frame that is not allowed now, and exits. */
_Noreturn void wire_out_of_turn(void);

/* Returns the result of an allocation, or reports a fault if it is NULL. */
void *wire_allocated(void *pointer) __attribute__((returns_nonnull));
