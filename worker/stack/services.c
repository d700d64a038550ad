#include "stack/services.h"

#include "bridge/bridge.h"
#include "stack/dashboard.h"
#include "stack/ports.h"
#include "stack/service.h"
#include "stack/state.h"

#include <string.h>

/* In the order of starting. They stop in the reverse, so the notary seals what the others last did. */
static const struct service {
    const char *name;
    enum login login;
} services[] = {{"notary", LOGIN_NOTARY},
                {"worker", LOGIN_WORKER},
                {"agent", LOGIN_AGENT},
                {"bridge", LOGIN_BRIDGE},
                {"dashboard", LOGIN_DASHBOARD}};

/* What is settled before any of them starts. */
struct plan {
    const struct config *config;
    const char *image_digest, *bridge_listen, *dashboard_listen;
    const char *dashboard_url; /* NULL for no dashboard */
};

/* The caller frees the address. */
static char *address_of(const struct config *config, const char *name, const char *set, int usual, struct error *err)
{
    int port;

    if (set)
        return mem_string(set);
    port = ports_choose(config, name, service_pid(config, name) ? ports_last(config, name) : 0, usual, err);
    return port < 0 ? NULL : mem_printf("127.0.0.1:%d", port);
}

static int add_dashboard_variables(const struct plan *plan, struct strings *variables, struct error *err)
{
    AUTO_FREE char *bridge = service_remark(plan->config, "bridge");

    strings_adopt(variables, mem_printf("RUNMOAT_DASHBOARD_LISTEN=%s", plan->dashboard_listen));
    strings_adopt(variables, mem_printf("RUNMOAT_DASHBOARD_URL=%s", plan->dashboard_url));
    if (bridge && !plan->config->bridge_url)
        strings_adopt(variables, mem_printf("RUNMOAT_BRIDGE_URL=%s", bridge));
    return dashboard_prepare(plan->config, variables, err);
}

static int start(const struct plan *plan, const struct service *service, struct error *err)
{
    AUTO_FREE char *url = state_read_login(plan->config, service->login, err);
    AUTO_STRINGS variables = {0};

    if (!url)
        return -1;
    if (service->login == LOGIN_DASHBOARD && !plan->dashboard_url)
        return service_stop(plan->config, service->name, err);
    if (service->login == LOGIN_DASHBOARD && add_dashboard_variables(plan, &variables, err) < 0)
        return -1;
    strings_adopt(&variables, mem_printf("RUNMOAT_DATABASE_URL=%s", url));
    if (service->login == LOGIN_WORKER)
        strings_adopt(&variables, mem_printf("RUNMOAT_STARTED_WITH=%s", plan->image_digest));
    if (service->login == LOGIN_BRIDGE)
        strings_adopt(&variables, mem_printf("RUNMOAT_BRIDGE_LISTEN=%s", plan->bridge_listen));
    if (service->login == LOGIN_BRIDGE && plan->dashboard_url)
        strings_adopt(&variables, mem_printf("RUNMOAT_DASHBOARD_URL=%s", plan->dashboard_url));
    return service_start(plan->config, service->name, &variables, err);
}

int services_start(const struct config *config, const char *image_digest, struct error *err)
{
    AUTO_FREE char *bridge = address_of(config, "bridge", config->bridge_listen, BRIDGE_USUAL_PORT, err);
    AUTO_FREE char *dashboard = address_of(config, "dashboard", config->dashboard_listen, DASHBOARD_USUAL_PORT, err);
    AUTO_FREE char *dashboard_url = NULL;
    int count = 0;

    if (!bridge || !dashboard)
        return -1;
    if (strcmp(dashboard, "off") != 0)
        dashboard_url = config->dashboard_url ? mem_string(config->dashboard_url) : mem_printf("http://%s", dashboard);
    for (size_t i = 0; i < COUNT(services); i++) {
        int started = start(&(struct plan){config, image_digest, bridge, dashboard, dashboard_url}, &services[i], err);

        if (started < 0)
            return -1;
        count += started;
    }
    return count;
}

int services_stop(const struct config *config, struct error *err)
{
    int count = 0;

    for (size_t i = COUNT(services); i-- > 0;) {
        int stopped = service_stop(config, services[i].name, err);

        if (stopped < 0)
            return -1;
        count += stopped;
    }
    return count;
}
