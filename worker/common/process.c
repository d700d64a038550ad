#include "common/process.h"

#include "common/files.h"

#include <errno.h>
#include <grp.h>
#include <libgen.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define SYSTEM_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

/* As in a shell, a program that a signal ends has this status plus the signal's number. */
#define SIGNAL_STATUS_BASE 128

#define OUTPUT_MAX_BYTES (512 << 20)
#define QUOTED_MAX_BYTES 700 /* of a failed program's output, from its end */

static char *own_path;

char *process_installed_path(const char *relative)
{
    AUTO_FREE char *self = process_self();

    return mem_printf("%s/%s", dirname(dirname(self)), relative);
}

/* An installation may carry Node.js, and the tarball a container runtime, for hosts that lack them. */
static char *find_bundled(const char *name)
{
    AUTO_FREE char *folder = process_installed_path("libexec/runmoat");
    AUTO_FREE char *path = mem_printf("%s/%s", folder, name);

    return access(path, X_OK) == 0 ? realpath(path, NULL) : NULL;
}

char *process_find(const char *name)
{
    const char *path = getenv("PATH");
    AUTO_FREE char *folders = mem_printf("%s:" SYSTEM_PATH, path ? path : "");
    char *rest = folders;

    if (strchr(name, '/'))
        return access(name, X_OK) < 0 ? NULL : name[0] == '/' ? mem_string(name) : realpath(name, NULL);
    for (char *folder; (folder = strsep(&rest, ":"));) {
        char *candidate = mem_printf("%s/%s", folder, name);

        if (folder[0] == '/' && access(candidate, X_OK) == 0)
            return candidate;
        free(candidate);
    }
    return find_bundled(name);
}

/* This runs before main, since /proc/self/exe misleads once the process has left the mount namespace it began in. */
__attribute__((constructor)) static void find_self(void)
{
    /*
     * The tarball's script runs the dynamic loader as a program, so /proc/self/exe is the loader and AT_BASE is 0.
     * The script passes its own path as argv[0].
     */
    own_path = realpath(getauxval(AT_BASE) ? "/proc/self/exe" : program_invocation_name, NULL);
}

char *process_self(void)
{
    return mem_string(own_path ? own_path : program_invocation_name);
}

void process_clean_slate(int first_closed)
{
    sigset_t none;

    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    closefrom(first_closed);
}

int process_become(const struct passwd *user)
{
    return chdir("/") < 0 || setgroups(0, NULL) < 0 || setgid(user->pw_gid) < 0 ? -1 : setuid(user->pw_uid);
}

static _Noreturn void exec_child(const char *const *argv, const struct passwd *user, int input, int output)
{
    if (dup2(input, 0) == 0 && dup2(output, 1) == 1 && dup2(output, 2) == 2 &&
        (!user || (clearenv() == 0 && setenv("PATH", SYSTEM_PATH, 1) == 0 && process_become(user) == 0))) {
        process_clean_slate(3);
        execvp(argv[0], (char *const *)argv);
    }
    dprintf(2, "%s", strerror(errno));
    _exit(EXEC_FAILED_STATUS);
}

int process_capture(const char *const *argv, const struct passwd *user, struct span input, struct buf *output,
                    struct error *err)
{
    /* Files, not pipes: a program may leave a daemon behind that holds them open. */
    AUTO_CLOSE int in = memfd_create("input", MFD_CLOEXEC);
    AUTO_CLOSE int out = memfd_create("output", MFD_CLOEXEC);
    int status;
    pid_t pid;

    if (in < 0 || out < 0 || file_write_fd(in, input) < 0 || lseek(in, 0, SEEK_SET) < 0 || (pid = fork()) < 0)
        return error_errno(err, "could not start %s", argv[0]);
    if (pid == 0)
        exec_child(argv, user, in, out);
    if (waitpid(pid, &status, 0) < 0 || lseek(out, 0, SEEK_SET) < 0)
        return error_errno(err, "could not wait for %s", argv[0]);
    if (file_read_fd(out, argv[0], OUTPUT_MAX_BYTES, output, err) < 0)
        return -1;
    return WIFEXITED(status) ? WEXITSTATUS(status) : SIGNAL_STATUS_BASE + WTERMSIG(status);
}

int process_run(const char *const *argv, const struct passwd *user, struct span input, struct buf *output,
                struct error *err)
{
    AUTO_BUF printed = {0};
    int status = process_capture(argv, user, input, &printed, err);
    struct span text = buf_span(&printed);

    if (status > 0) {
        while (span_ends(text, "\n"))
            text.length--;
        if (text.length > QUOTED_MAX_BYTES)
            text = (struct span){text.data + text.length - QUOTED_MAX_BYTES, QUOTED_MAX_BYTES};
        return error_set(err, "%s failed: %.*s", argv[0], (int)text.length, text.data);
    }
    if (output)
        buf_add(output, text);
    return status;
}

const struct passwd *process_system_user(const char *name, struct error *err)
{
    AUTO_FREE char *useradd = process_find("useradd");

    error_set(err, "useradd is not installed");
    if (!getpwnam(name) && useradd)
        process_run(ARGV(useradd, "--system", "--user-group", "--home-dir", "/nonexistent", "--shell",
                         "/usr/sbin/nologin", name),
                    NULL, (struct span){0}, NULL, err);
    if (!getpwnam(name))
        error_wrap(err, "could not make the system user %s", name);
    return getpwnam(name);
}

int process_leave_root(const char *name, struct error *err)
{
    const struct passwd *user;

    if (geteuid() != 0)
        return 0;
    user = process_system_user(name, err);
    if (!user)
        return -1;
    if (process_become(user) < 0 || setenv("HOME", "/nonexistent", 1) < 0)
        return error_errno(err, "could not become %s", name);
    return 0;
}
