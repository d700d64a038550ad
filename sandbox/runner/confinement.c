#include "confinement.h"

#include "wire.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/statvfs.h>
#include <unistd.h>

static struct frame_filter asked;

void confinement_add_filter(size_t length)
{
    static struct sock_filter program[BPF_MAXINSNS];
    struct sock_fprog filter = {.filter = program};

    wire_read(&asked, sizeof asked);
    length -= sizeof asked;
    filter.len = (unsigned short)(length / sizeof *program);
    errno = EINVAL;
    if (length > sizeof program)
        wire_fault("read a seccomp filter");
    wire_read(program, length);
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) < 0)
        wire_fault("install a seccomp filter");
}

bool confinement_count_processes(void)
{
    return asked.count_processes;
}

void confinement_check(void)
{
    struct statvfs root;

    errno = EPERM;
    /* The runner calls kill(-1), which outside a pid namespace of its own would kill the host's processes. */
    if (getpid() != 1)
        wire_fault("run outside a container");
    if (prctl(PR_GET_SECCOMP) != SECCOMP_MODE_FILTER || prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) != 1)
        wire_fault("run without a seccomp filter and no_new_privs");
    /* gVisor does not report ST_RDONLY, so there a folder that anyone may write to is tried instead. */
    if (statvfs("/", &root) < 0 || !((root.f_flag & ST_RDONLY) || (access("/var/tmp", W_OK) < 0 && errno == EROFS)))
        wire_fault("run with a writable root");
}
