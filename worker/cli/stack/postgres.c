#include "cli/stack/postgres.h"

#include "cli/stack/ports.h"
#include "cli/stack/state.h"
#include "common/crypto.h"
#include "common/files.h"
#include "common/process.h"
#include "common/text.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SYSTEM_USER "runmoat-db"
#define OWNER "runmoat_owner"
#define DATA "postgres/data"
#define LONGEST_SOCKET_FOLDER 90 /* with the socket's name, it must fit in the 108 bytes of sun_path */

/* A cluster that exists needs the version that made it; a new one gets the newest. */
char *postgres_program(const struct config *config, const char *name, struct error *err)
{
    AUTO_FREE char *version_path = state_path(config, DATA "/PG_VERSION");
    AUTO_FREE char *version = file_read_line(version_path, err);
    AUTO_FREE char *pattern = mem_printf("/usr/lib/postgresql/%s/bin/initdb", version ? version : "[1-9][0-9]");
    AUTO_FREE char *wanted = NULL;
    glob_t found = {0};
    char *path;

    if (config->postgres_bin) {
        wanted = mem_printf("%s/%s", config->postgres_bin, name);
    } else if (glob(pattern, 0, NULL, &found) == 0) {
        const char *initdb = found.gl_pathv[found.gl_pathc - 1];

        wanted = mem_printf("%.*s%s", (int)(strlen(initdb) - strlen("initdb")), initdb, name);
    }
    globfree(&found);
    path = process_find(wanted ? wanted : name);
    if (!path) {
        error_set(err, "PostgreSQL's %s is not installed", wanted ? wanted : name);
        error_hint(err, "Install the server (apt-get install postgresql), or set postgres_bin.");
    }
    return path;
}

static int run_program(const struct config *config, const char *const *words, const char *input, struct error *err)
{
    AUTO_FREE char *program = postgres_program(config, words[0], err);
    const struct passwd *user = program ? process_system_user(SYSTEM_USER, err) : NULL;
    AUTO_STRINGS argv = {0};

    if (!user)
        return -1;
    strings_add(&argv, program);
    while (*++words)
        strings_add(&argv, *words);
    return process_run((const char *const *)argv.items, user, span_of(input), NULL, err);
}

/* It is made under another name, so that an interrupted attempt is never taken for a cluster. */
static int make_cluster(const struct config *config, const char *password_path, struct error *err)
{
    AUTO_FREE char *folder = state_path(config, "postgres");
    AUTO_FREE char *draft = state_path(config, DATA ".new");
    AUTO_FREE char *data = state_path(config, DATA);
    AUTO_FREE char *password = crypto_secret();
    AUTO_FREE char *sql = mem_printf("create role " OWNER " login createrole password '%s'\n"
                                     "create database runmoat owner " OWNER "\n",
                                     password);
    const struct passwd *user = process_system_user(SYSTEM_USER, err);

    if (!user || folder_make(folder, 0700, err) < 0)
        return -1;
    if (chown(folder, user->pw_uid, user->pw_gid) < 0)
        return error_errno(err, "could not give %s to " SYSTEM_USER, folder);
    folder_remove(draft);
    if (run_program(config,
                    ARGV("initdb", "-D", draft, "-E", "UTF8", "--locale=C.UTF-8", "--auth-local=peer",
                         "--auth-host=scram-sha-256"),
                    "", err) < 0)
        return error_hint(err, "Every folder above %s must let the user " SYSTEM_USER " through.", folder);
    if (run_program(config, ARGV("postgres", "--single", "-D", draft, "-c", "exit_on_error=on", "postgres"), sql, err) <
            0 ||
        file_replace(password_path, span_of(password), 0600, (uid_t)-1, err) < 0)
        return -1;
    return rename(draft, data) < 0 ? error_errno(err, "could not rename %s", draft) : 0;
}

static bool is_running(const struct config *config)
{
    AUTO_FREE char *data = state_path(config, DATA);
    struct error ignored;

    return access(data, F_OK) == 0 && run_program(config, ARGV("pg_ctl", "status", "-D", data), "", &ignored) == 0;
}

static int start_server(const struct config *config, struct error *err)
{
    AUTO_FREE char *data = state_path(config, DATA);
    AUTO_FREE char *log = state_path(config, "postgres/log");
    int port = ports_choose(config, "postgres", (int)config->database_port, 0, err);
    AUTO_FREE char *port_text = mem_printf("%d", port);
    /* The socket, in the folder above the data, is the superuser's only way in. */
    AUTO_FREE char *options = mem_printf("-p %s -c listen_addresses=127.0.0.1 -c unix_socket_directories=%s "
                                         "-c log_min_error_statement=panic",
                                         port_text, strlen(data) < LONGEST_SOCKET_FOLDER ? ".." : "");

    if (port < 0)
        return -1;
    if (run_program(config, ARGV("pg_ctl", "start", "-w", "-D", data, "-l", log, "-o", options), "", err) < 0)
        return error_hint(err, "Its log is %s.", log);
    return 0;
}

char *postgres_start(const struct config *config, struct error *err)
{
    AUTO_FREE char *data = state_path(config, DATA);
    AUTO_FREE char *password_path = state_path(config, "postgres.password");
    AUTO_FREE char *password = NULL;

    if ((access(data, F_OK) == 0 || make_cluster(config, password_path, err) == 0) &&
        (is_running(config) || start_server(config, err) == 0))
        password = file_read_line(password_path, err);
    if (password)
        return mem_printf("postgresql://" OWNER ":%s@127.0.0.1:%d/runmoat", password, ports_last(config, "postgres"));
    error_wrap(err, "could not start the private PostgreSQL");
    return NULL;
}

int postgres_stop(const struct config *config, struct error *err)
{
    AUTO_FREE char *data = state_path(config, DATA);

    if (!is_running(config))
        return 0;
    return run_program(config, ARGV("pg_ctl", "stop", "-w", "-t", "180", "-m", "fast", "-D", data), "", err) < 0 ? -1
                                                                                                                 : 1;
}
