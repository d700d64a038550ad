/* Bytes with descriptors, on a Unix socket. Both calls block. */
#pragma once

#include <stddef.h>

#define DESCRIPTORS_MOST 8

/* Returns -1 unless all was sent. */
int descriptors_send(int socket, const void *data, size_t length, const int *fds, size_t count);

/* Returns how many descriptors came, or -1 unless exactly length bytes did. They close on exec. */
int descriptors_receive(int socket, void *data, size_t length, int fds[DESCRIPTORS_MOST]);
