#include "cli/stack/state.h"

#include "common/files.h"
#include "common/process.h"
#include "common/text.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#define EXTERNAL "external-database"

static const char *const login_files[] = {"admin.url",     "user.url",  "worker.url", "notary.url", "bridge.url",
                                          "dashboard.url", "agent.url", "canary.url", "auditor.url"};

char *state_path(const struct config *config, const char *name)
{
    return mem_printf("%s/%s", config->state_dir, name);
}

static int run_under_sudo(char **argv, const char *why, bool keep_libpq, struct error *err)
{
    AUTO_STRINGS command = {0};
    AUTO_BUF kept = {0};

    if (geteuid() == 0)
        return 0;
    for (char **variable = environ; *variable; variable++)
        if (span_starts(span_of(*variable), "RUNMOAT_") || span_starts(span_of(*variable), "AWS_") ||
            (keep_libpq && span_starts(span_of(*variable), "PG")))
            buf_printf(&kept, "%s%.*s", kept.length > 0 ? "," : "--preserve-env=", (int)strcspn(*variable, "="),
                       *variable);
    strings_add(&command, "sudo");
    if (kept.length > 0)
        strings_add(&command, kept.data);
    strings_add(&command, "--");
    strings_adopt(&command, process_self());
    while (*++argv)
        strings_add(&command, *argv);
    fprintf(stderr, "Using sudo: %s.\n", why);
    execvp("sudo", command.items);
    error_errno(err, "could not run sudo");
    return error_hint(err, "Run this command as root.");
}

int state_become_root(char **argv, const char *why, struct error *err)
{
    return run_under_sudo(argv, why, false, err);
}

/* sudo changes HOME, so a file that libpq would have found there is named in its variable. */
static void name_file_in_home(const char *variable, const char *name)
{
    AUTO_FREE char *path = getenv("HOME") ? mem_printf("%s/%s", getenv("HOME"), name) : NULL;

    if (path && access(path, R_OK) == 0)
        setenv(variable, path, 0);
}

int state_become_root_with_libpq(char **argv, const char *why, struct error *err)
{
    name_file_in_home("PGPASSFILE", ".pgpass");
    name_file_in_home("PGSERVICEFILE", ".pg_service.conf");
    name_file_in_home("PGSSLROOTCERT", ".postgresql/root.crt");
    return run_under_sudo(argv, why, true, err);
}

int state_lock(const struct config *config, struct error *err)
{
    AUTO_FREE char *path = state_path(config, "lock");
    int fd;

    if (folder_make(config->state_dir, 0755, err) < 0)
        return -1;
    fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (fd >= 0 && flock(fd, LOCK_EX) == 0)
        return fd;
    mem_close(&fd);
    return error_errno(err, "could not lock %s", path);
}

char *state_read_login(const struct config *config, enum login login, struct error *err)
{
    AUTO_FREE char *path = state_path(config, login_files[login]);
    char *url = file_read_line(path, err);

    if (!url && errno == ENOENT) {
        error_set(err, "there is no local stack in %s", config->state_dir);
        error_hint(err, "Start one with \"make up\", or set RUNMOAT_DATABASE_URL.");
    } else if (!url) {
        error_hint(err,
                   "Another user started the local stack. Run \"runmoat up\" yourself, or set RUNMOAT_DATABASE_URL.");
    }
    return url;
}

int state_write_login(const struct config *config, enum login login, const char *url, struct error *err)
{
    AUTO_FREE char *path = state_path(config, login_files[login]);
    AUTO_FREE char *line = mem_printf("%s\n", url);
    const char *caller = getenv("SUDO_UID");
    int64_t owner;

    if (login >= LOGIN_WORKER || geteuid() != 0 || !caller || !text_number(caller, 0, UINT32_MAX, &owner))
        owner = -1;
    return file_replace(path, span_of(line), 0600, (uid_t)owner, err);
}

const char *state_login_file(enum login login)
{
    return login_files[login];
}

bool state_is_external(const struct config *config)
{
    AUTO_FREE char *path = state_path(config, EXTERNAL);

    return access(path, F_OK) == 0;
}

int state_set_external(const struct config *config, struct error *err)
{
    AUTO_FREE char *path = state_path(config, EXTERNAL);

    return file_replace(path, span_of("Remove this file to go back to the private PostgreSQL.\n"), 0644, (uid_t)-1,
                        err);
}
