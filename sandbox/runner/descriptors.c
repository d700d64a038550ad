#include "descriptors.h"

#include <string.h>
#include <sys/socket.h>

union control {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(DESCRIPTORS_MOST * sizeof(int))];
};

int descriptors_send(int socket, const void *data, size_t length, const int *fds, size_t count)
{
    union control control = {0};
    struct msghdr message = {.msg_iov = &(struct iovec){(void *)data, length},
                             .msg_iovlen = 1,
                             .msg_control = control.bytes,
                             .msg_controllen = CMSG_SPACE(count * sizeof *fds)};

    control.header.cmsg_len = CMSG_LEN(count * sizeof *fds);
    control.header.cmsg_level = SOL_SOCKET;
    control.header.cmsg_type = SCM_RIGHTS;
    memcpy(control.bytes + CMSG_LEN(0), fds, count * sizeof *fds);
    return sendmsg(socket, &message, MSG_NOSIGNAL) == (ssize_t)length ? 0 : -1;
}

int descriptors_receive(int socket, void *data, size_t length, int fds[DESCRIPTORS_MOST])
{
    union control control = {0};
    struct msghdr message = {.msg_iov = &(struct iovec){data, length},
                             .msg_iovlen = 1,
                             .msg_control = control.bytes,
                             .msg_controllen = sizeof control.bytes};
    size_t bytes;

    if (recvmsg(socket, &message, MSG_CMSG_CLOEXEC) != (ssize_t)length)
        return -1;
    bytes = control.header.cmsg_type == SCM_RIGHTS ? control.header.cmsg_len - CMSG_LEN(0) : 0;
    memcpy(fds, control.bytes + CMSG_LEN(0), bytes);
    return (int)(bytes / sizeof *fds);
}
