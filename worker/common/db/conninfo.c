#include "common/db/conninfo.h"

#include "common/http.h"

#include <libpq-fe.h>
#include <openssl/x509.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DIGITS "0123456789"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ-._" DIGITS
#define IPV6_CHARACTERS "abcdefABCDEF:." DIGITS

cJSON *conninfo_parse(const char *url, struct error *err)
{
    PQconninfoOption *given = PQconninfoParse(url, NULL);
    cJSON *options;

    /* libpq's own message is left out, since it may quote the password. */
    if (!given) {
        error_set(err, "the database's URL is not one that libpq can read");
        error_hint(err, "For example: postgresql://NAME:PASSWORD@HOST/DATABASE.");
        return NULL;
    }
    options = mem_checked(cJSON_CreateObject());
    for (const PQconninfoOption *option = given; option->keyword; option++)
        conninfo_set(options, option->keyword, option->val);
    PQconninfoFree(given);
    return options;
}

void conninfo_set(cJSON *options, const char *keyword, const char *value)
{
    cJSON *earlier = cJSON_DetachItemFromObjectCaseSensitive(options, keyword); /* value may point into it */

    if (value && value[0])
        json_add_text(options, keyword, value);
    cJSON_Delete(earlier);
}

bool conninfo_is(const cJSON *options, const char *keyword, const char *value)
{
    const char *found = json_string(options, keyword);

    return found && strcmp(found, value) == 0;
}

static bool is_list(const char *value)
{
    return value && strchr(value, ',');
}

bool conninfo_has_several_hosts(const cJSON *options)
{
    return is_list(json_string(options, "host")) || is_list(json_string(options, "hostaddr"));
}

static struct strings split_list(const char *list)
{
    AUTO_FREE char *copy = mem_string(list ? list : "");
    struct strings items = {0};

    for (char *rest = copy; rest;)
        strings_add(&items, strsep(&rest, ","));
    return items;
}

static bool has_only(const char *text, const char *characters)
{
    return text[strspn(text, characters)] == '\0';
}

bool conninfo_add_hosts(struct buf *url, const cJSON *options)
{
    AUTO_STRINGS hosts = split_list(json_string(options, "host"));
    AUTO_STRINGS ports = split_list(json_string(options, "port"));
    AUTO_BUF list = {0};

    if (ports.count != 1 && ports.count != hosts.count)
        return false;
    for (size_t i = 0; i < hosts.count; i++) {
        const char *host = hosts.items[i], *port = ports.items[ports.count == 1 ? 0 : i];
        bool ipv6 = strchr(host, ':');

        if (!host[0] || !has_only(host, ipv6 ? IPV6_CHARACTERS : NAME_CHARACTERS) || !has_only(port, DIGITS))
            return false;
        buf_printf(&list, "%s%s%s%s", i > 0 ? "," : "", ipv6 ? "[" : "", host, ipv6 ? "]" : "");
        if (port[0])
            buf_printf(&list, ":%s", port);
    }
    buf_add(url, buf_span(&list));
    return true;
}

void conninfo_add_parameter(struct buf *url, const char *name, const char *value)
{
    buf_printf(url, "%c%s=", strchr(buf_span(url).data, '?') ? '&' : '?', name);
    http_escape(url, value, true);
}

/* Appends the option, if it is there, after a prefix, and removes it from those that are left for the query. */
static void move_option(struct buf *url, cJSON *left, const char *prefix, const char *keyword)
{
    if (!json_string(left, keyword))
        return;
    buf_add(url, span_of(prefix));
    http_escape(url, json_string(left, keyword), false);
    conninfo_set(left, keyword, NULL);
}

char *conninfo_url(const cJSON *options)
{
    AUTO_JSON *left = mem_checked(cJSON_Duplicate(options, true));
    struct buf url = {0};
    const cJSON *option;

    buf_printf(&url, "postgresql://");
    if (json_string(left, "user")) {
        move_option(&url, left, "", "user");
        move_option(&url, left, ":", "password");
        buf_printf(&url, "@");
    }
    if (conninfo_add_hosts(&url, options)) {
        conninfo_set(left, "host", NULL);
        conninfo_set(left, "port", NULL);
    }
    buf_printf(&url, "/");
    move_option(&url, left, "", "dbname");
    cJSON_ArrayForEach (option, left)
        conninfo_add_parameter(&url, option->string, option->valuestring);
    return url.data;
}

const char *conninfo_system_authorities(void)
{
    const char *chosen = getenv("SSL_CERT_FILE");

    if (chosen && chosen[0])
        return chosen;
    /* A tarball's OpenSSL may name a file that this distribution lacks. Its launcher then counts on Debian's. */
    return access(X509_get_default_cert_file(), R_OK) == 0 ? X509_get_default_cert_file()
                                                           : "/etc/ssl/certs/ca-certificates.crt";
}
