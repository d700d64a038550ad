#include "cli/stack/service.h"

#include "cli/stack/health_check.h"
#include "common/clock.h"
#include "common/crypto.h"
#include "common/files.h"
#include "common/health.h"
#include "common/process.h"
#include "common/text.h"
#include "executor/engine/launcher.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define LOCK_FD 3
#define HEALTH_FD 4
#define ANSWER_TIMEOUT_MS 4000
#define START_TIMEOUT_MS 90000
#define POLL_MS 10
#define DRAIN_MS 15000
#define UNRESPONSIVE_DRAIN_MS 2000
#define KILL_WAIT_MS 5000
#define BINARY_MAX_BYTES (256 << 20)
#define START_LOG_MAX_BYTES (1 << 20)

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

/* A digest of the binaries, the process's settings and its variables. If it changes, the process is out of date. */
static int fingerprint(const struct config *config, const char *name, const struct strings *variables,
                       char out[SHA256_HEX_SIZE], struct error *err)
{
    AUTO_FREE char *self = process_self();
    AUTO_FREE char *launcher = process_installed_path(LAUNCHER_PROGRAM);
    AUTO_BUF all = {0};

    if (file_read(self, BINARY_MAX_BYTES, &all, err) < 0)
        return -1;
    if (strcmp(name, "worker") == 0 && file_read(launcher, BINARY_MAX_BYTES, &all, err) < 0)
        return -1;
    config_describe(config, name, &all);
    for (size_t i = 0; i < variables->count; i++)
        buf_printf(&all, "%s\n", variables->items[i]);
    crypto_sha256_hex((struct span[]){buf_span(&all)}, 1, out);
    return 0;
}

/* These hold the credentials for anchors. config_load erases the RUNMOAT_ variables that are another process's. */
static void unset_aws_variables(void)
{
    AUTO_STRINGS names = {0};

    for (char **variable = environ; *variable; variable++)
        if (span_starts(span_of(*variable), "AWS_"))
            strings_adopt(&names, span_string((struct span){*variable, strcspn(*variable, "=")}));
    for (size_t i = 0; i < names.count; i++)
        unsetenv(names.items[i]);
}

static _Noreturn void exec_service(const struct config *config, const char *name, const struct strings *variables,
                                   int log)
{
    AUTO_FREE char *lock_path = file_of(config, name, "lock");
    AUTO_FREE char *self = process_self();
    AUTO_FREE char *health_fd = mem_printf("%d", HEALTH_FD);

    if (setsid() < 0 || chdir("/") < 0 || dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), 0) < 0 || dup2(log, 1) < 0 ||
        dup2(log, 2) < 0)
        _exit(EXEC_FAILED_STATUS);
    process_clean_slate(LOCK_FD);
    if (strcmp(name, "notary") != 0)
        unset_aws_variables();
    for (size_t i = 0; i < variables->count; i++)
        putenv(variables->items[i]);
    if (open(lock_path, O_RDWR | O_CREAT, 0600) == LOCK_FD &&
        fcntl(LOCK_FD, F_SETLK, &(struct flock){.l_type = F_WRLCK}) == 0 &&
        health_check_listen(config, name) == HEALTH_FD && setenv(HEALTH_VARIABLE, health_fd, 1) == 0)
        execl(self, self, name, (char *)NULL);
    perror("runmoat");
    _exit(EXEC_FAILED_STATUS);
}

/* The process has said why in its log. That is shown as it is, from where this start began. */
static int report_exit(const char *name, int log, const char *path, struct error *err)
{
    AUTO_BUF text = {0};

    if (file_read_fd(log, path, START_LOG_MAX_BYTES, &text, err) == 0)
        text_show_span(stderr, buf_span(&text), SHOW_LINES);
    error_set(err, "the %s exited as it started", name);
    return error_hint(err, "Its log is %s.", path);
}

static int save_detail(const struct config *config, const char *name, const char *detail, struct error *err)
{
    AUTO_FREE char *path = file_of(config, name, "ready");

    return file_replace(path, span_of(detail), 0644, (uid_t)-1, err);
}

char *service_detail(const struct config *config, const char *name)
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
    pid_t pid;

    if (writer < 0 || reader < 0 || lseek(reader, 0, SEEK_END) < 0 || (pid = fork()) < 0)
        return error_errno(err, "could not start the %s", name);
    if (pid == 0)
        exec_service(config, name, variables, writer);
    for (int64_t deadline = clock_ms() + START_TIMEOUT_MS; clock_ms() < deadline; clock_sleep_ms(POLL_MS)) {
        bool timed_out;
        AUTO_JSON *answer = health_check_ask(config, name, ANSWER_TIMEOUT_MS, &timed_out);

        if (json_string(answer, "detail"))
            return save_detail(config, name, json_string(answer, "detail"), err);
        if (waitpid(pid, NULL, WNOHANG) == pid)
            return report_exit(name, reader, path, err);
    }
    error_set(err, "the %s did not become ready", name);
    return error_hint(err, "Its log is %s.", path);
}

enum service_state service_examine(const struct config *config, const char *name, struct error *why)
{
    AUTO_FREE char *detail = service_detail(config, name);
    bool timed_out;
    AUTO_JSON *answer = health_check_ask(config, name, ANSWER_TIMEOUT_MS, &timed_out);

    if (json_string(answer, "problem")) {
        error_set(why, "the %s has a problem: %s", name, json_string(answer, "problem"));
        return SERVICE_UNHEALTHY;
    }
    if (answer)
        return SERVICE_HEALTHY;
    if (timed_out || service_pid(config, name)) {
        error_set(why, "the %s does not answer", name);
        return SERVICE_UNRESPONSIVE;
    }
    error_set(why, "the %s is not running", name);
    return detail ? SERVICE_DEAD : SERVICE_STOPPED;
}

/* The first signal drains a process, and the second stops it. SIGKILL follows if neither has ended it in time. */
static int stop_within(const struct config *config, const char *name, int wait_ms, struct error *err)
{
    const struct {
        int signal, wait_ms;
    } signals[] = {{SIGTERM, wait_ms}, {SIGTERM, 2 * wait_ms}, {SIGKILL, KILL_WAIT_MS}};
    AUTO_FREE char *ready_path = file_of(config, name, "ready");
    pid_t pid = service_pid(config, name);

    unlink(ready_path);
    if (!pid)
        return 0;
    for (size_t i = 0; i < COUNT(signals); i++) {
        kill(pid, signals[i].signal);
        kill(pid, SIGCONT); /* so that a process frozen by SIGSTOP handles the signal */
        for (int64_t deadline = clock_ms() + signals[i].wait_ms; clock_ms() < deadline; clock_sleep_ms(POLL_MS))
            if (service_pid(config, name) != pid)
                return 1;
    }
    return error_set(err, "the %s, process %d, does not stop", name, pid);
}

int service_stop(const struct config *config, const char *name, struct error *err)
{
    return stop_within(config, name, DRAIN_MS, err);
}

int service_start(const struct config *config, const char *name, const struct strings *variables, struct error *err)
{
    AUTO_FREE char *path = file_of(config, name, "stamp");
    AUTO_FREE char *running = file_read_line(path, err);
    enum service_state state = SERVICE_STOPPED;
    char wanted[SHA256_HEX_SIZE];
    struct error why;

    if (fingerprint(config, name, variables, wanted, err) < 0)
        return -1;
    if (running && strcmp(running, wanted) == 0)
        state = service_examine(config, name, &why);
    if (state == SERVICE_HEALTHY || state == SERVICE_UNHEALTHY)
        return 0;
    if (state != SERVICE_STOPPED)
        fprintf(stderr, "runmoat: %s; starting it again\n", why.message);
    if (stop_within(config, name, state == SERVICE_UNRESPONSIVE ? UNRESPONSIVE_DRAIN_MS : DRAIN_MS, err) < 0 ||
        launch(config, name, variables, err) < 0 || file_replace(path, span_of(wanted), 0600, (uid_t)-1, err) < 0)
        return -1;
    return 1;
}
