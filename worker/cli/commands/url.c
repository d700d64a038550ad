#include "cli/database.h"
#include "common/db/conninfo.h"
#include "common/http.h"

#include <string.h>

/* libpq's options that PostgreSQL's JDBC driver has too, and its names for them. */
static const char *const jdbc_names[][2] = {
    {"user", "user"},
    {"password", "password"},
    {"options", "options"},
    {"application_name", "ApplicationName"},
    {"connect_timeout", "connectTimeout"},
    {"sslmode", "sslmode"},
    {"sslrootcert", "sslrootcert"},
    {"sslcert", "sslcert"},
    {"sslkey", "sslkey"},
    {"sslpassword", "sslpassword"},
    {"sslnegotiation", "sslNegotiation"},
    {"channel_binding", "channelBinding"},
    {"gssencmode", "gssEncMode"},
};

static void add_jdbc_parameter(struct buf *url, const cJSON *option)
{
    const char *keyword = option->string, *value = option->valuestring;

    if (strcmp(keyword, "sslrootcert") == 0 && strcmp(value, "system") == 0) {
        conninfo_add_parameter(url, "sslfactory", "org.postgresql.ssl.DefaultJavaSSLFactory");
        return;
    }
    if (strcmp(keyword, "target_session_attrs") == 0 &&
        (strcmp(value, "read-write") == 0 || strcmp(value, "primary") == 0)) {
        conninfo_add_parameter(url, "targetServerType", "primary");
        return;
    }
    for (size_t i = 0; i < COUNT(jdbc_names); i++)
        if (strcmp(keyword, jdbc_names[i][0]) == 0) {
            conninfo_add_parameter(url, jdbc_names[i][1], value);
            return;
        }
    if (strcmp(keyword, "host") != 0 && strcmp(keyword, "port") != 0 && strcmp(keyword, "dbname") != 0)
        fprintf(stderr, "runmoat: warning: the URL leaves out %s, which JDBC does not take\n", keyword);
}

/* JDBC takes no user or password before the host, so it cannot share the others' URL. */
static char *jdbc_url(const cJSON *options, struct error *err)
{
    AUTO_BUF url = {0};
    const cJSON *option;

    buf_printf(&url, "jdbc:postgresql://");
    if (!conninfo_add_hosts(&url, options)) {
        error_set(err, "JDBC needs a host's name or address, and this login has none");
        return NULL;
    }
    buf_printf(&url, "/");
    if (json_string(options, "dbname"))
        http_escape(&url, json_string(options, "dbname"), false);
    cJSON_ArrayForEach (option, options)
        add_jdbc_parameter(&url, option);
    return buf_take(&url).data;
}

static int run(const struct call *call, struct error *err)
{
    AUTO_FREE char *stored = database_url(call, call_flag(call, "admin") ? LOGIN_ADMIN : LOGIN_USER, err);
    AUTO_JSON *options = stored ? conninfo_parse(stored, err) : NULL;
    AUTO_FREE char *url = NULL;

    if (!options)
        return -1;
    /* Drivers would take a standby, and JDBC would not verify the server. */
    if (conninfo_has_several_hosts(options) && !json_get(options, "target_session_attrs"))
        conninfo_set(options, "target_session_attrs", "read-write");
    if (conninfo_is(options, "sslrootcert", "system"))
        conninfo_set(options, "sslmode", "verify-full");
    url = call_flag(call, "jdbc") ? jdbc_url(options, err) : conninfo_url(options);
    if (!url)
        return -1;
    puts(url);
    return 0;
}

static const struct flag flags[] = {{"admin", NULL, "the local stack's administrator, in place of its user", 0},
                                    {"jdbc", NULL, "in JDBC's form", 0},
                                    {0}};

const struct command command_url = {
    .name = "url",
    .operands = "",
    .summary = "Print the database's URL, for a driver",
    .details = "It is the login that other commands use, and includes its password.",
    .flags = flags,
    .run = run,
};
