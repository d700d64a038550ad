#include "confinement.h"

#include "bpf.h"
#include "wire.h"

#include <errno.h>
#include <sched.h>
#include <sys/statvfs.h>
#include <unistd.h>

void confinement_add_filter(size_t length)
{
    static struct sock_filter program[BPF_MAXINSNS];

    errno = EINVAL;
    if (length > sizeof program)
        wire_fault("read a seccomp filter");
    wire_read(program, length);
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 || bpf_install(program, length) < 0)
        wire_fault("install a seccomp filter");
}

/* The spawner's filter applies too, and it kills a process that uses another architecture's numbers for the calls. */
int confinement_narrow(void)
{
#define REFUSE(call) SKIP(BPF_JEQ, SYS_##call, 0, 1), RETURN(SECCOMP_RET_ERRNO | EPERM),
    static struct sock_filter program[] = {
        LOAD(nr),
        EACH_SPAWNER_CALL(REFUSE) SKIP(BPF_JEQ, SYS_clone, 0, 3),
        LOAD(args[0]),
        SKIP(BPF_JSET, CLONE_NEWUSER | CLONE_NEWPID, 0, 1),
        RETURN(SECCOMP_RET_ERRNO | ENOSYS),
        RETURN(SECCOMP_RET_ALLOW),
    };

    return bpf_install(program, sizeof program);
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
