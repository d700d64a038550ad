#include "common/config.h"

#include "common/files.h"
#include "common/text.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define DEFAULT_FILE "/etc/runmoat/runmoat.conf"

enum kind {
    TEXT,
    PATH,
    NUMBER
};

struct setting {
    const char *name;
    size_t offset;
    enum kind kind;
    const char *standard;
    int64_t least, most;
};

#define FIELD(name) #name, offsetof(struct config, name)

static const struct setting settings[] = {{FIELD(database_url), TEXT, NULL, 0, 0},
                                          {FIELD(url), TEXT, NULL, 0, 0},
                                          {FIELD(api_key), TEXT, NULL, 0, 0},
                                          {FIELD(bridge_listen), TEXT, NULL, 0, 0},
                                          {FIELD(bridge_origins), TEXT, NULL, 0, 0},
                                          {FIELD(bridge_tls_cert), PATH, NULL, 0, 0},
                                          {FIELD(bridge_tls_key), PATH, NULL, 0, 0},
                                          {FIELD(bridge_connections), NUMBER, "4096", 1, 65536},
                                          {FIELD(bridge_body_mb), NUMBER, "80", 1, 250},
                                          {FIELD(bridge_database_connections), NUMBER, "8", 1, 256},
                                          {FIELD(bridge_url), TEXT, NULL, 0, 0},
                                          {FIELD(dashboard_listen), TEXT, NULL, 0, 0},
                                          {FIELD(dashboard_url), TEXT, NULL, 0, 0},
                                          {FIELD(dashboard_dir), PATH, NULL, 0, 0},
                                          {FIELD(node), PATH, NULL, 0, 0},
                                          {FIELD(oidc_issuer), TEXT, NULL, 0, 0},
                                          {FIELD(oidc_client_id), TEXT, NULL, 0, 0},
                                          {FIELD(oidc_client_secret), TEXT, NULL, 0, 0},
                                          {FIELD(oidc_admit), TEXT, NULL, 0, 0},
                                          {FIELD(model_api), TEXT, "ollama", 0, 0},
                                          {FIELD(model_url), TEXT, NULL, 0, 0},
                                          {FIELD(model), TEXT, NULL, 0, 0},
                                          {FIELD(model_key), TEXT, NULL, 0, 0},
                                          {FIELD(escalation_api), TEXT, NULL, 0, 0},
                                          {FIELD(escalation_url), TEXT, NULL, 0, 0},
                                          {FIELD(escalation_model), TEXT, NULL, 0, 0},
                                          {FIELD(escalation_key), TEXT, NULL, 0, 0},
                                          {FIELD(claude_program), TEXT, "claude", 0, 0},
                                          {FIELD(model_timeout_s), NUMBER, "900", 1, 86400},
                                          {FIELD(model_context_tokens), NUMBER, "16384", 256, 10000000},
                                          {FIELD(model_reply_tokens), NUMBER, "4096", 1, 200000},
                                          {FIELD(escalation_budget_cents), NUMBER, "100", 1, 100000},
                                          {FIELD(agent_calls), NUMBER, "8", 1, 256},
                                          {FIELD(state_dir), PATH, "/var/lib/runmoat/local", 0, 0},
                                          {FIELD(image_dir), PATH, "/var/lib/runmoat/images", 0, 0},
                                          {FIELD(image), PATH, NULL, 0, 0},
                                          {FIELD(run_dir), PATH, "/run/runmoat", 0, 0},
                                          {FIELD(engine), TEXT, "oci", 0, 0},
                                          {FIELD(runtime), TEXT, NULL, 0, 0},
                                          {FIELD(docker_socket), PATH, "/var/run/docker.sock", 0, 0},
                                          {FIELD(webhook_url), TEXT, NULL, 0, 0},
                                          {FIELD(postgres_bin), PATH, NULL, 0, 0},
                                          {FIELD(pip_registry), TEXT, NULL, 0, 0},
                                          {FIELD(npm_registry), TEXT, NULL, 0, 0},
                                          {FIELD(registry_hosts), TEXT, NULL, 0, 0},
                                          {FIELD(registry_ca_file), PATH, NULL, 0, 0},
                                          {FIELD(prefetch_packages), TEXT, NULL, 0, 0},
                                          {FIELD(layer_dir), PATH, "/var/lib/runmoat/layers", 0, 0},
                                          {FIELD(layer_mb), NUMBER, "1024", 1, 65536},
                                          {FIELD(layer_cache_mb), NUMBER, "10240", 1, INT32_MAX},
                                          {FIELD(notary_dir), PATH, NULL, 0, 0},
                                          {FIELD(anchor_url), TEXT, NULL, 0, 0},
                                          {FIELD(anchor_interval_s), NUMBER, "300", 1, 86400},
                                          {FIELD(anchor_idle_s), NUMBER, "86400", 1, 2592000},
                                          {FIELD(anchor_retain_days), NUMBER, "365", 1, 36500},
                                          {FIELD(database_port), NUMBER, NULL, 1, 65535},
                                          {FIELD(slots), NUMBER, "256", 1, 1024},
                                          {FIELD(busy_slots), NUMBER, NULL, 1, 1024},
                                          {FIELD(memory_total_mb), NUMBER, NULL, 256, INT32_MAX},
                                          {FIELD(pool_size), NUMBER, "4", 0, 64},
                                          {FIELD(first_host_id), NUMBER, "1879048192", 65536, 2000000000},
                                          {FIELD(build_cache_mb), NUMBER, "32", 1, 65536},
#define X(name, standard, ceiling)                                                                                     \
    {"ceiling_" #name, offsetof(struct config, ceilings.name), NUMBER, #ceiling, 1, INT32_MAX},
                                          EACH_LIMIT(X)
#undef X
};

static int assign(struct config *config, const struct setting *setting, const char *value, struct error *err)
{
    void *field = (char *)config + setting->offset;

    if (setting->kind == NUMBER) {
        if (text_number(value, setting->least, setting->most, field))
            return 0;
        return error_set(err, "%s must be a whole number from %" PRId64 " to %" PRId64 ", not \"%.40s\"", setting->name,
                         setting->least, setting->most, value);
    }
    if (!value[0] || (setting->kind == PATH && value[0] != '/'))
        return error_set(err, "%s must %s", setting->name,
                         setting->kind == PATH ? "be an absolute path" : "not be empty");
    free(*(char **)field);
    *(char **)field = mem_string(value);
    return 0;
}

/* Editors and web pages bring no-break spaces in with the ordinary kinds. */
static char *trim(char *text)
{
    while (isspace((unsigned char)*text) || span_starts(span_of(text), "\xc2\xa0"))
        text += *text == '\xc2' ? 2 : 1;
    for (size_t length = strlen(text); length > 0; text[length] = '\0') {
        if (span_ends((struct span){text, length}, "\xc2\xa0"))
            length -= 2;
        else if (isspace((unsigned char)text[length - 1]))
            length--;
        else
            break;
    }
    return text;
}

/* A value may be quoted, and a comment may follow it after a space. */
static char *bare_value(char *value)
{
    char *end = *value == '"' || *value == '\'' ? strchr(value + 1, *value) : NULL;

    if (end && strchr("#", *trim(end + 1))) {
        *end = '\0';
        return value + 1;
    }
    for (end = value; (end = strchr(end, '#')); end++)
        if (end == value || isspace((unsigned char)end[-1])) {
            *end = '\0';
            break;
        }
    return trim(value);
}

static int read_line(struct config *config, char *line, bool seen[], struct error *err)
{
    char *equals = strchr(line, '=');

    if (!line[0] || line[0] == '#')
        return 0;
    if (!equals)
        return error_set(err, "expected \"name = value\"");
    *equals = '\0';
    line = trim(line);
    for (size_t i = 0; i < COUNT(settings); i++) {
        if (strcasecmp(settings[i].name, line) != 0)
            continue;
        if (seen[i])
            return error_set(err, "%s is set twice", settings[i].name);
        seen[i] = true;
        return assign(config, &settings[i], bare_value(trim(equals + 1)), err);
    }
    error_set(err, "unknown setting \"%.60s\"", line);
    return error_hint(err, "docs/configuration.md lists the settings.");
}

static int read_file(struct config *config, struct error *err)
{
    const char *named = getenv("RUNMOAT_CONFIG");
    const char *path = named && named[0] ? named : DEFAULT_FILE;
    bool seen[COUNT(settings)] = {0};
    AUTO_BUF text = {0};
    char *rest;

    if (file_read_text(path, 1 << 20, &text, err) < 0)
        return path != named && err->number == ENOENT ? 0 : -1;
    rest = text.data;
    for (int number = 1; rest; number++)
        if (read_line(config, trim(strsep(&rest, "\r\n")), seen, err) < 0)
            return error_wrap(err, "%s, line %d", path, number);
    return 0;
}

static int read_variable(struct config *config, const struct setting *setting, struct error *err)
{
    AUTO_FREE char *name = mem_printf("RUNMOAT_%s", setting->name);
    const char *value;

    for (char *c = name; *c; c++)
        *c = (char)toupper((unsigned char)*c);
    value = getenv(name);
    return value && value[0] && assign(config, setting, value, err) < 0 ? error_wrap(err, "%s", name) : 0;
}

int config_load(struct config *config, struct error *err)
{
    cpu_set_t cores;

    *config = (struct config){.busy_slots = (sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1)};
    for (size_t i = 0; i < COUNT(settings); i++)
        if (settings[i].standard && assign(config, &settings[i], settings[i].standard, err) < 0)
            return -1;
    if (read_file(config, err) < 0)
        return -1;
    for (size_t i = 0; i < COUNT(settings); i++)
        if (read_variable(config, &settings[i], err) < 0)
            return -1;
    return 0;
}

void config_free(struct config *config)
{
    for (size_t i = 0; i < COUNT(settings); i++)
        if (settings[i].kind != NUMBER)
            mem_release((char *)config + settings[i].offset);
}

void config_describe(const struct config *config, struct buf *out)
{
    for (size_t i = 0; i < COUNT(settings); i++) {
        const void *field = (const char *)config + settings[i].offset;

        if (settings[i].kind == NUMBER)
            buf_printf(out, "%s = %" PRId64 "\n", settings[i].name, *(const int64_t *)field);
        else if (field != &config->database_url && field != &config->api_key && *(char *const *)field)
            buf_printf(out, "%s = %s\n", settings[i].name, *(char *const *)field);
    }
}
