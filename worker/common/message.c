#include "common/message.h"

#include <string.h>
#include <sys/socket.h>

union control {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(MESSAGE_MOST_FDS * sizeof(int))];
};

int message_send(int socket, const void *data, size_t length, const int *fds, size_t fd_count)
{
    union control control = {0};
    struct msghdr message = {.msg_iov = &(struct iovec){(void *)data, length}, .msg_iovlen = 1};

    if (fd_count > 0) {
        control.header.cmsg_len = CMSG_LEN(fd_count * sizeof *fds);
        control.header.cmsg_level = SOL_SOCKET;
        control.header.cmsg_type = SCM_RIGHTS;
        memcpy(control.bytes + CMSG_LEN(0), fds, fd_count * sizeof *fds);
        message.msg_control = control.bytes;
        message.msg_controllen = CMSG_SPACE(fd_count * sizeof *fds);
    }
    return sendmsg(socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL) < 0 ? -1 : 0;
}

ssize_t message_receive(int socket, void *data, size_t length, int fds[MESSAGE_MOST_FDS])
{
    union control control = {0};
    struct msghdr message = {.msg_iov = &(struct iovec){data, length},
                             .msg_iovlen = 1,
                             .msg_control = control.bytes,
                             .msg_controllen = sizeof control.bytes};
    ssize_t got = recvmsg(socket, &message, MSG_DONTWAIT | MSG_TRUNC | MSG_CMSG_CLOEXEC);

    memset(fds, -1, MESSAGE_MOST_FDS * sizeof *fds);
    if (got >= 0 && control.header.cmsg_type == SCM_RIGHTS)
        memcpy(fds, control.bytes + CMSG_LEN(0), control.header.cmsg_len - CMSG_LEN(0));
    return got;
}
