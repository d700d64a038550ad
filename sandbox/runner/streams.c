#include "streams.h"

#include "bpf.h"
#include "wire.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#define INPUT "/build/stdin"

static int input = -1;

/*
 * An event loop makes its output pipe non-blocking, and queues what does not fit. That is lost if the program then
 * exits, and every other writer to the pipe gets EAGAIN. So asking for that on descriptor 1 or 2 succeeds and does
 * nothing, much as it would for a file. This is no wall: the sandbox's own filter applies as well.
 */
void streams_keep_output_blocking(void)
{
    struct sock_filter program[] = {
        LOAD(nr),
        SKIP(BPF_JEQ, SYS_ioctl, 0, 2),
        LOAD(args[1]),
        SKIP(BPF_JEQ, FIONBIO, 5, 9),

        SKIP(BPF_JEQ, SYS_fcntl, 0, 8),
        LOAD(args[1]),
        SKIP(BPF_JEQ, F_SETFL, 0, 6),
        LOAD(args[2]),
        SKIP(BPF_JSET, O_NONBLOCK, 0, 4),

        LOAD(args[0]),
        SKIP(BPF_JEQ, STDOUT_FILENO, 1, 0),
        SKIP(BPF_JEQ, STDERR_FILENO, 0, 1),
        RETURN(SECCOMP_RET_ERRNO | 0),
        RETURN(SECCOMP_RET_ALLOW),
    };

    if (bpf_install(program, sizeof program) < 0)
        wire_fault("keep a program's output blocking");
}

void streams_init(void)
{
    input = open(INPUT, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
    if (input < 0)
        wire_fault("make the input file");
}

int streams_open_input(void)
{
    int fd = open(INPUT, O_RDONLY | O_CLOEXEC);

    if (fd < 0)
        wire_fault("open the input file");
    return fd;
}

void streams_renew_input(void)
{
    if (input >= 0)
        close(input);
    unlink(INPUT);
    streams_init();
}

int streams_make_input_pipe(void)
{
    int fd = unlink(INPUT) < 0 || mkfifo(INPUT, 0644) < 0 ? -1 : open(INPUT, O_RDWR | O_NONBLOCK | O_CLOEXEC);

    if (fd < 0)
        wire_fault("make the input pipe");
    return fd;
}

void streams_wake_readers(void)
{
    int fd = open(INPUT, O_WRONLY | O_NONBLOCK | O_CLOEXEC);

    if (fd >= 0)
        close(fd);
}

void streams_receive_input(size_t length)
{
    if (wire_copy(input, length) < 0)
        wire_fault("write the input file");
    close(input);
    input = -1;
}
