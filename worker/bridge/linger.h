/*
 * Closing a socket that has unread bytes resets the connection, and a client that is still sending a body may then lose
 * the answer that refused it. So such a socket is kept open for a while, and what comes is dropped.
 */
#pragma once

#include <uv.h>

/* Takes a socket to which nothing more will be written, and closes it once its peer has, or has taken too long. */
void linger_then_close(uv_loop_t *loop, int fd);
