#include "program.h"

#include "confinement.h"
#include "identity.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#define PENDING_SIGNALS 256
#define LOCKED_BYTES 65536

static int set_limit(int resource, rlim_t value)
{
    return setrlimit(resource, &(struct rlimit){value, value});
}

/* The hard limit stays, so that a program can ask for more, as it can elsewhere. Its memory limit bounds that. */
static int set_stack(rlim_t bytes)
{
    struct rlimit stack;

    if (getrlimit(RLIMIT_STACK, &stack) < 0)
        return -1;
    stack.rlim_cur = bytes < stack.rlim_max ? bytes : stack.rlim_max;
    return setrlimit(RLIMIT_STACK, &stack);
}

/* These are counted for each user. Set on a runner or a spawner, they would be one quota for all the users beneath it.
 */
static int set_quotas(bool is_gvisor)
{
    if (set_limit(RLIMIT_MEMLOCK, LOCKED_BYTES) < 0)
        return -1;
    /* gVisor refuses the other two, and its queues and signals are not the host's. */
    if (is_gvisor)
        return 0;
    return set_limit(RLIMIT_MSGQUEUE, 0) < 0 ? -1 : set_limit(RLIMIT_SIGPENDING, PENDING_SIGNALS);
}

/* When memory runs out the kernel should choose the program, so that the runner lives to send its last output. */
static void raise_oom_score(void)
{
    int fd = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);

    if (fd < 0)
        return;
    dprintf(fd, "1000");
    close(fd);
}

char **program_read_command(char *command, size_t length, struct frame_command *limits)
{
    char *next = command + sizeof *limits;
    char **argv;

    memcpy(limits, command, sizeof *limits);
    argv = limits->argc > 0 && next < command + length ? calloc((size_t)limits->argc + 1, sizeof *argv) : NULL;
    for (uint64_t i = 0; argv && i < limits->argc && next < command + length; i++, next += strlen(next) + 1)
        argv[i] = next;
    clearenv();
    for (; argv && next < command + length; next += strlen(next) + 1)
        putenv(next);
    return argv;
}

int program_take_streams(const int streams[PROGRAM_STREAMS])
{
    for (int fd = 0; fd < PROGRAM_STREAMS; fd++)
        if (streams[fd] >= 0 && dup2(streams[fd], fd) < 0)
            return -1;
    return 0;
}

int program_limit(const struct frame_command *limits, bool is_gvisor)
{
    if (set_limit(RLIMIT_NOFILE, limits->open_files) < 0 || set_limit(RLIMIT_FSIZE, limits->file_bytes) < 0 ||
        set_limit(RLIMIT_CORE, 0) < 0 || set_quotas(is_gvisor) < 0 || set_stack(limits->stack_bytes) < 0)
        return -1;
    return is_gvisor ? set_limit(RLIMIT_NPROC, limits->processes) : 0;
}

int program_confine(bool is_nested)
{
    /* A change of user makes a process not dumpable, and then it does not own its files in /proc. */
    if (setsid() < 0 || (is_nested && confinement_narrow() < 0) || identity_become_program() < 0 ||
        prctl(PR_SET_DUMPABLE, 1) < 0)
        return -1;
    raise_oom_score();
    return 0;
}
