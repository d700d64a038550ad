#include "confinement.h"

#include "wire.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/statvfs.h>
#include <unistd.h>

static struct sock_filter program[BPF_MAXINSNS];
static struct sock_fprog filter = {.filter = program};
static bool is_kept;

static int install(void)
{
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ? -1 : prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter);
}

void confinement_add_filter(size_t length, bool is_nested)
{
    filter.len = (unsigned short)(length / sizeof *program);
    errno = EINVAL;
    if (length > sizeof program)
        wire_fault("read a seccomp filter");
    wire_read(program, length);
    is_kept = is_nested;
    if (!is_kept && install() < 0)
        wire_fault("install a seccomp filter");
}

int confinement_enter(void)
{
    return is_kept ? install() : 0;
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
