#include "executor/engine/delegation.h"

#include "common/cgroup.h"
#include "common/process.h"

#include <stdlib.h>
#include <unistd.h>

void delegation_seek(char **argv)
{
    AUTO_FREE char *own_pid = mem_printf("%d\n", getpid());
    struct cgroup here = {0};
    AUTO_STRINGS command = {0};
    AUTO_BUF members = {0};
    struct error ignored;
    bool shared = cgroup_locate(getpid(), &here, &ignored) == 0 && here.unified &&
                  cgroup_read(&here, PIDS, "cgroup.procs", &members, &ignored) == 0 &&
                  !span_is(buf_span(&members), own_pid);

    cgroup_free(&here);
    if (!shared || geteuid() != 0 || access("/run/systemd/system", F_OK) < 0 || getenv("RUNMOAT_IN_SCOPE"))
        return;
    /* Each container has its own limit of tasks. The default one for a scope would be shared among them all. */
    for (const char *const *word = ARGV("systemd-run", "--scope", "--quiet", "--collect", "-p", "Delegate=yes", "-p",
                                        "TasksMax=infinity", "--");
         *word; word++)
        strings_add(&command, *word);
    strings_adopt(&command, process_self());
    while (*++argv)
        strings_add(&command, *argv);
    setenv("RUNMOAT_IN_SCOPE", "1", 1);
    execvp(command.items[0], command.items);
}
