/* One message, with descriptors, on a SOCK_SEQPACKET socket. Neither call blocks. */
#pragma once

#include <stddef.h>
#include <sys/types.h>

#define MESSAGE_MOST_FDS 8

/* Returns -1 with errno set. */
int message_send(int socket, const void *data, size_t length, const int *fds, size_t fd_count);

/* Returns as recv does, with the message's whole length. Fills the places of fds that it has nothing for with -1. */
ssize_t message_receive(int socket, void *data, size_t length, int fds[MESSAGE_MOST_FDS]);
