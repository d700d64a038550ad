#include "stack/service.h"

#include "base/clock.h"
#include "base/crypto.h"
#include "base/files.h"
#include "base/process.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define LOCK_FD 3
#define START_TIMEOUT_MS 90000
#define POLL_MS 10
#define READY " is ready: "

static char *file_of(const struct config *config, const char *name, const char *extension)
{
    return mem_printf("%s/%s.%s", config->state_dir, name, extension);
}

pid_t service_pid(const struct config *config, const char *name)
{
    AUTO_FREE char *path = file_of(config, name, "lock");
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    struct flock lock = {.l_type = F_WRLCK};

    return fd >= 0 && fcntl(fd, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK && lock.l_pid > 0 ? lock.l_pid : 0;
}

/* Stands for everything that would make a running process out of date. */
static int fingerprint(const struct config *config, const struct strings *variables, char out[SHA256_HEX_SIZE],
                       struct error *err)
{
    AUTO_FREE char *self = process_self();
    AUTO_BUF all = {0};

    if (file_read(self, 256 << 20, &all, err) < 0)
        return -1;
    config_describe(config, &all);
    for (size_t i = 0; i < variables->count; i++)
        buf_printf(&all, "%s\n", variables->items[i]);
    crypto_sha256_hex((struct span[]){buf_span(&all)}, 1, out);
    return 0;
}

/* Each kind of secret in the environment is for one process. */
static void forget_secrets_of_others(const char *name)
{
    static const char *const holders[][2] = {{"AWS_", "notary"},
                                             {"RUNMOAT_MODEL_KEY=", "agent"},
                                             {"RUNMOAT_ESCALATION_KEY=", "agent"},
                                             {"RUNMOAT_OIDC_CLIENT_SECRET=", "dashboard"}};
    AUTO_STRINGS names = {0};

    for (char **variable = environ; *variable; variable++)
        for (size_t i = 0; i < COUNT(holders); i++)
            if (span_starts(span_of(*variable), holders[i][0]) && strcmp(name, holders[i][1]) != 0)
                strings_adopt(&names, span_string((struct span){*variable, strcspn(*variable, "=")}));
    for (size_t i = 0; i < names.count; i++)
        unsetenv(names.items[i]);
}

static _Noreturn void become_service(const struct config *config, const char *name, const struct strings *variables,
                                     int log)
{
    AUTO_FREE char *lock_path = file_of(config, name, "lock");
    AUTO_FREE char *self = process_self();

    if (setsid() < 0 || chdir("/") < 0 || dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), 0) < 0 || dup2(log, 1) < 0 ||
        dup2(log, 2) < 0)
        _exit(127);
    process_clean_slate(LOCK_FD);
    forget_secrets_of_others(name);
    for (size_t i = 0; i < variables->count; i++)
        putenv(variables->items[i]);
    if (open(lock_path, O_RDWR | O_CREAT, 0600) == LOCK_FD &&
        fcntl(LOCK_FD, F_SETLK, &(struct flock){.l_type = F_WRLCK}) == 0)
        execl(self, self, name, (char *)NULL);
    perror("runmoat");
    _exit(127);
}

static int explain_failure(const char *log, const char *path, struct error *err)
{
    const char *message = strstr(log, "runmoat: "), *hint = strstr(log, "\nhint: ");

    message = message ? message + strlen("runmoat: ") : "it exited";
    error_set(err, "%.*s", (int)strcspn(message, "\n"), message);
    if (!hint)
        return error_hint(err, "Its log is %s.", path);
    hint += strlen("\nhint: ");
    return error_hint(err, "%.*s", (int)strcspn(hint, "\n"), hint);
}

static int keep_remark(const struct config *config, const char *name, const char *remark, struct error *err)
{
    AUTO_FREE char *path = file_of(config, name, "ready");

    return file_replace(path, (struct span){remark, strcspn(remark, "\"")}, 0644, (uid_t)-1, err);
}

char *service_remark(const struct config *config, const char *name)
{
    AUTO_FREE char *path = file_of(config, name, "ready");
    struct error ignored;

    return file_read_line(path, &ignored);
}

static int launch(const struct config *config, const char *name, const struct strings *variables, struct error *err)
{
    AUTO_FREE char *path = file_of(config, name, "log");
    AUTO_CLOSE int writer = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);
    AUTO_CLOSE int reader = open(path, O_RDONLY | O_CLOEXEC);
    AUTO_BUF log = {0};
    pid_t pid;

    if (writer < 0 || reader < 0 || lseek(reader, 0, SEEK_END) < 0 || (pid = fork()) < 0)
        return error_errno(err, "could not start the %s", name);
    if (pid == 0)
        become_service(config, name, variables, writer);
    for (int64_t deadline = clock_ms() + START_TIMEOUT_MS; clock_ms() < deadline; clock_sleep_ms(POLL_MS)) {
        bool exited = waitpid(pid, NULL, WNOHANG) == pid;

        if (file_read_fd(reader, path, 1 << 20, &log, err) < 0)
            return -1;
        if (exited)
            return explain_failure(log.data, path, err);
        if (strstr(log.data, READY) && strchr(strstr(log.data, READY), '"'))
            return keep_remark(config, name, strstr(log.data, READY) + strlen(READY), err);
    }
    error_set(err, "the %s did not become ready", name);
    return error_hint(err, "Its log is %s.", path);
}

int service_start(const struct config *config, const char *name, const struct strings *variables, struct error *err)
{
    AUTO_FREE char *path = file_of(config, name, "stamp");
    AUTO_FREE char *running = file_read_line(path, err);
    char wanted[SHA256_HEX_SIZE];

    if (fingerprint(config, variables, wanted, err) < 0)
        return -1;
    if (service_pid(config, name) && running && strcmp(running, wanted) == 0)
        return 0;
    if (service_stop(config, name, err) < 0 || launch(config, name, variables, err) < 0 ||
        file_replace(path, span_of(wanted), 0600, (uid_t)-1, err) < 0)
        return -1;
    return 1;
}

int service_stop(const struct config *config, const char *name, struct error *err)
{
    static const struct {
        int signal, wait_ms;
    } steps[] = {{SIGTERM, 15000}, {SIGTERM, 30000}, {SIGKILL, 5000}};
    AUTO_FREE char *remark = file_of(config, name, "ready");
    pid_t pid = service_pid(config, name);

    unlink(remark);
    if (!pid)
        return 0;
    for (size_t i = 0; i < COUNT(steps); i++) {
        kill(pid, steps[i].signal);
        for (int64_t deadline = clock_ms() + steps[i].wait_ms; clock_ms() < deadline; clock_sleep_ms(POLL_MS))
            if (service_pid(config, name) != pid)
                return 1;
    }
    return error_set(err, "the %s, process %d, does not stop", name, pid);
}
