#include "cli/stack/dashboard_environment.h"

#include "bridge/bridge.h"
#include "common/db/db.h"
#include "common/health.h"
#include "common/json.h"

#include <stdlib.h>

static void add(struct strings *variables, const char *name, const char *value)
{
    if (value)
        strings_adopt(variables, mem_printf("%s=%s", name, value));
}

static void take_options(cJSON *object, PQconninfoOption *options)
{
    for (const PQconninfoOption *option = options; option && option->keyword; option++)
        if (option->val && option->val[0] && !json_get(object, option->keyword))
            json_add_text(object, option->keyword, option->val);
    PQconninfoFree(options);
}

/* node-postgres reads only some of libpq's URLs, and gives sslmode another meaning. So it gets the parts, as JSON. */
static int add_database(struct strings *variables, const char *url, struct error *err)
{
    PQconninfoOption *given = PQconninfoParse(url, NULL);
    AUTO_JSON *object = cJSON_CreateObject();
    AUTO_FREE char *text = NULL;

    if (!given) {
        error_set(err, "database_url is not a connection string");
        return error_hint(err, "For example: postgresql://NAME:PASSWORD@HOST/DATABASE.");
    }
    take_options(object, given);
    take_options(object, PQconndefaults());
    text = json_print(object);
    add(variables, "RUNMOAT_DATABASE", text);
    return 0;
}

int dashboard_environment(const struct config *config, const char *database_url, struct strings *variables,
                          struct error *err)
{
    static const char *const inherited[] = {"TZ",           "NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE",
                                            "SSL_CERT_DIR", HEALTH_VARIABLE,       READY_FILE_VARIABLE};
    AUTO_FREE char *usual_listen = mem_printf("127.0.0.1:%d", DASHBOARD_USUAL_PORT);
    AUTO_FREE char *usual_bridge = mem_printf("127.0.0.1:%d", BRIDGE_USUAL_PORT);
    AUTO_FREE char *bridge = mem_printf("%s://%s", config->bridge_tls_cert ? "https" : "http",
                                        config->bridge_listen ? config->bridge_listen : usual_bridge);

    for (size_t i = 0; i < COUNT(inherited); i++)
        add(variables, inherited[i], getenv(inherited[i]));
    add(variables, "RUNMOAT_DASHBOARD_LISTEN", config->dashboard_listen ? config->dashboard_listen : usual_listen);
    add(variables, "RUNMOAT_DASHBOARD_URL", config->dashboard_url);
    add(variables, "RUNMOAT_BRIDGE_URL", config->bridge_url ? config->bridge_url : bridge);
    add(variables, "RUNMOAT_OIDC_ISSUER", config->oidc_issuer);
    add(variables, "RUNMOAT_OIDC_CLIENT_ID", config->oidc_client_id);
    add(variables, "RUNMOAT_OIDC_CLIENT_SECRET", config->oidc_client_secret);
    add(variables, "RUNMOAT_OIDC_ADMIT", config->oidc_admit);
    return add_database(variables, database_url, err);
}
