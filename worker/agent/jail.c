#include "agent/jail.h"

#include "common/clock.h"
#include "common/files.h"
#include "common/process.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define POLL_MS 50
#define OUTPUT_MAX_BYTES (8 << 20)

static void add_all(struct strings *words, const char *const *more)
{
    while (*more)
        strings_add(words, *more++);
}

static bool is_script(const char *path)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    char start[2];

    return read(fd, start, sizeof start) == sizeof start && memcmp(start, "#!", sizeof start) == 0;
}

static char *find_real(const char *name, struct error *err)
{
    AUTO_FREE char *found = process_find(name);
    char *real = found ? realpath(found, NULL) : NULL;

    if (!real)
        error_set(err, "%s is not installed where the agent's user can run it", name);
    return real;
}

static int add_program(struct strings *words, const struct jail *jail, struct error *err)
{
    AUTO_FREE char *program = find_real(jail->program, err);
    AUTO_FREE char *node = NULL;

    if (!program)
        return -1;
    if (!is_script(program)) {
        add_all(words, ARGV("--ro-bind", program, "/opt/program", "--", "/opt/program"));
        return 0;
    }
    node = find_real(jail->node ? jail->node : "node", err);
    if (!node)
        return -1;
    add_all(words, ARGV("--ro-bind", node, "/opt/node", "--ro-bind", program, "/opt/program.mjs", "--", "/opt/node",
                        "/opt/program.mjs"));
    return 0;
}

static int command_for(const struct jail *jail, struct strings *words, struct error *err)
{
    static const char *const shared[] = {"/lib",
                                         "/lib64",
                                         "/usr/lib",
                                         "/usr/lib64",
                                         "/etc/ssl/certs",
                                         "/etc/pki/tls/certs",
                                         "/etc/pki/ca-trust",
                                         "/usr/share/ca-certificates",
                                         "/etc/hosts",
                                         "/etc/resolv.conf",
                                         "/etc/nsswitch.conf"};
    AUTO_FREE char *bwrap = find_real("bwrap", err);

    if (!bwrap)
        return error_hint(err, "Install bubblewrap.");
    add_all(words, ARGV(bwrap, "--unshare-all", "--unshare-user", "--share-net", "--die-with-parent", "--new-session",
                        "--cap-drop", "ALL", "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "--bind",
                        jail->folder, JAIL_FOLDER, "--chdir", JAIL_FOLDER));
    for (size_t i = 0; i < COUNT(shared); i++)
        add_all(words, ARGV("--ro-bind-try", shared[i], shared[i]));
    if (add_program(words, jail, err) < 0)
        return -1;
    add_all(words, jail->args);
    return 0;
}

static pid_t spawn(const struct strings *words, const struct strings *variables, const int streams[3])
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none;
    pid_t pid;

    sigemptyset(&none);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    posix_spawn_file_actions_init(&actions);
    for (int fd = 0; fd < 3; fd++)
        posix_spawn_file_actions_adddup2(&actions, streams[fd], fd);
    posix_spawn_file_actions_addclosefrom_np(&actions, 3);
    if (!words->items || posix_spawn(&pid, words->items[0], &actions, &attributes, words->items, variables->items) != 0)
        pid = -1;
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return pid;
}

static int collect(int fd, struct buf *out, struct error *err)
{
    lseek(fd, 0, SEEK_SET);
    return file_read_fd(fd, "its output", OUTPUT_MAX_BYTES, out, err);
}

int jail_run(const struct jail *jail, struct buf *out, struct buf *errors, struct error *err)
{
    AUTO_CLOSE int input = memfd_create("input", MFD_CLOEXEC);
    AUTO_CLOSE int first = memfd_create("stdout", MFD_CLOEXEC);
    AUTO_CLOSE int second = memfd_create("stderr", MFD_CLOEXEC);
    int64_t deadline_ms = clock_ms() + jail->timeout_ms;
    AUTO_STRINGS words = {0};
    int status = 0;
    pid_t pid;

    if (command_for(jail, &words, err) < 0)
        return -1;
    if (first < 0 || second < 0 || file_write_fd(input, jail->input) < 0 || lseek(input, 0, SEEK_SET) < 0 ||
        (pid = spawn(&words, &jail->variables, (int[]){input, first, second})) < 0)
        return error_set(err, "could not start bubblewrap");
    for (; waitpid(pid, &status, WNOHANG) == 0; clock_sleep_ms(POLL_MS)) {
        if (jail->go_on(jail->owner) && clock_ms() < deadline_ms &&
            lseek(first, 0, SEEK_CUR) + lseek(second, 0, SEEK_CUR) <= OUTPUT_MAX_BYTES)
            continue;
        kill(pid, SIGKILL);
        waitpid(pid, NULL, 0);
        error_set(err, "it was stopped, at its deadline or its limit of output");
        return error_hint(err, "Raise model_timeout_s.");
    }
    if (collect(first, out, err) < 0 || collect(second, errors, err) < 0)
        return -1;
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
