#include "cli/images/jail.h"

#include "cli/images/child.h"
#include "cli/images/extract.h"
#include "common/files.h"
#include "common/json.h"

#include <errno.h>
#include <ftw.h>
#include <glob.h>
#include <grp.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* The child's users 0 to 65535 are these of the host's, which systemd sets aside for the files of foreign images. */
#define FIRST_ID 0x7ffe0000U
#define IDS 65536U
#define DEFINITION_MAX_BYTES (1 << 20)

/* What the child hands back, in shared memory. */
struct outcome {
    bool succeeded;
    struct error err;
};

static int check_definitions(struct error *err)
{
    glob_t found = {0};
    int result = 0;

    glob("rootfs/opt/runmoat/languages/*/language.json", 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc && result == 0; i++) {
        struct stat status;
        AUTO_BUF text = {0};
        AUTO_JSON *definition = NULL;

        if (lstat(found.gl_pathv[i], &status) < 0 || !S_ISREG(status.st_mode))
            continue; /* the caller refuses it */
        if (file_read(found.gl_pathv[i], DEFINITION_MAX_BYTES, &text, err) == 0)
            definition = json_parse(text.data, err);
        result = definition ? 0 : error_wrap(err, "%s", found.gl_pathv[i]);
    }
    globfree(&found);
    return result < 0 ? extract_not_an_image(err) : 0;
}

/* It is process 1 of a pid namespace, so nothing that it starts outlives it. */
static int work_inside(int fd, const char *folder, int mapped, struct error *err)
{
    char byte;

    if (read(mapped, &byte, 1) != 1 || chdir(folder) < 0 || dup2(fd, STDIN_FILENO) < 0 || setgroups(0, NULL) < 0 ||
        setresgid(0, 0, 0) < 0 || setresuid(0, 0, 0) < 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
        prctl(PR_SET_PDEATHSIG, SIGKILL) < 0)
        return error_errno(err, "could not give up root to unpack it");
    closefrom(STDERR_FILENO + 1);
    return extract_image(STDIN_FILENO, ".", err) < 0 ? -1 : check_definitions(err);
}

static int map_ids(pid_t child, struct error *err)
{
    AUTO_FREE char *users = mem_printf("/proc/%d/uid_map", child);
    AUTO_FREE char *groups = mem_printf("/proc/%d/gid_map", child);
    AUTO_FREE char *line = mem_printf("0 %u %u\n", FIRST_ID, IDS);

    return file_write(users, span_of(line), err) < 0 ? -1 : file_write(groups, span_of(line), err);
}

/* A file with several names comes more than once. The kernel would clear a set-id bit here, which is refused anyway. */
static int restore_owner(const char *path, const struct stat *status, int type, struct FTW *place)
{
    if (!S_ISDIR(status->st_mode) && (status->st_mode & (S_ISUID | S_ISGID))) {
        errno = EPERM;
        return -1;
    }
    return status->st_uid < FIRST_ID ? 0 : lchown(path, status->st_uid - FIRST_ID, status->st_gid - FIRST_ID);
}

static int supervise(pid_t child, int mapped, const struct outcome *outcome, struct error *err)
{
    int result = map_ids(child, err) < 0 || write(mapped, "", 1) != 1 ? -1 : child_check_signals(err);

    do
        if (result < 0 || (result = child_check_signals(err)) < 0)
            kill(child, SIGKILL);
    while (waitpid(child, NULL, 0) < 0 && errno == EINTR);
    if (result < 0 || outcome->succeeded)
        return result;
    error_set(err, "%.*s", (int)sizeof outcome->err.message - 1, outcome->err.message);
    return error_hint(err, "%.*s", (int)sizeof outcome->err.hint - 1, outcome->err.hint);
}

int jail_extract_image(int fd, const char *folder, struct error *err)
{
    struct outcome *outcome = mmap(NULL, sizeof *outcome, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    int mapped[2] = {-1, -1}, result;
    pid_t child = -1;

    if (outcome == MAP_FAILED)
        return error_errno(err, "could not unpack it");
    error_set(&outcome->err, "the process that unpacks it died");
    if (chown(folder, FIRST_ID, FIRST_ID) == 0 && pipe(mapped) == 0)
        child =
            (pid_t)syscall(SYS_clone, CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWNET | CLONE_NEWIPC | SIGCHLD, 0, 0, 0, 0);
    if (child == 0) {
        close(mapped[1]);
        outcome->succeeded = work_inside(fd, folder, mapped[0], &outcome->err) == 0;
        _exit(0);
    }
    result = child < 0 ? error_errno(err, "could not start a process to unpack it")
                       : supervise(child, mapped[1], outcome, err);
    mem_close(&mapped[0]);
    mem_close(&mapped[1]);
    munmap(outcome, sizeof *outcome);
    if (result == 0 && nftw(folder, restore_owner, FILE_WALK_DESCRIPTORS, FTW_PHYS) != 0)
        return error_errno(err, "could not give its files their owners");
    return result;
}
