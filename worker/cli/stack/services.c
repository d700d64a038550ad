#include "cli/stack/services.h"

#include "bridge/bridge.h"
#include "cli/stack/dashboard.h"
#include "cli/stack/dashboard_environment.h"
#include "cli/stack/ports.h"
#include "cli/stack/service.h"
#include "cli/stack/state.h"
#include "common/clock.h"
#include "common/log.h"

#include <stdio.h>
#include <string.h>

/* After the database has been started again, the processes reconnect within this. */
#define RECOVERY_MS 6000
#define RECOVERY_POLL_MS 100

/* In the order of starting. They stop in the reverse, so the notary seals what the others last did. */
static const struct service {
    const char *name;
    enum login login;
} services[] = {{"notary", LOGIN_NOTARY},
                {"worker", LOGIN_WORKER},
                {"agent", LOGIN_AGENT},
                {"bridge", LOGIN_BRIDGE},
                {"dashboard", LOGIN_DASHBOARD}};

/* What is decided before any of them starts. */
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
    AUTO_FREE char *bridge = service_detail(plan->config, "bridge");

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

/*
 * Fails unless each process that was started is healthy. An unhealthy notary is only reported: after a restore it
 * refuses to sign until a new epoch begins, and beginning one needs the stack to be up.
 */
static int confirm_health(const struct config *config, struct error *err)
{
    int64_t deadline = clock_ms() + RECOVERY_MS;

    for (size_t i = 0; i < COUNT(services); i++) {
        AUTO_FREE char *log = mem_printf("%s/%s.log", config->state_dir, services[i].name);
        enum service_state state;

        while ((state = service_examine(config, services[i].name, err)) == SERVICE_UNHEALTHY && clock_ms() < deadline)
            clock_sleep_ms(RECOVERY_POLL_MS);
        if (state == SERVICE_HEALTHY || state == SERVICE_STOPPED)
            continue;
        error_hint(err, "Its log is %s.", log);
        if (state != SERVICE_UNHEALTHY || services[i].login != LOGIN_NOTARY)
            return -1;
        log_print_error(err);
    }
    return 0;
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
    return confirm_health(config, err) < 0 ? -1 : count;
}

int services_start_worker(const struct config *config, const char *image_digest, struct error *err)
{
    return start(&(struct plan){.config = config, .image_digest = image_digest},
                 &(struct service){"worker", LOGIN_WORKER}, err);
}

cJSON *services_examine(const struct config *config)
{
    static const char *const words[] = {[SERVICE_HEALTHY] = "running",
                                        [SERVICE_UNHEALTHY] = "running",
                                        [SERVICE_UNRESPONSIVE] = "not answering",
                                        [SERVICE_DEAD] = "not running"};
    cJSON *processes = mem_checked(cJSON_CreateArray());

    for (size_t i = 0; i < COUNT(services); i++) {
        struct error why;
        enum service_state state = service_examine(config, services[i].name, &why);
        cJSON *process = state == SERVICE_STOPPED ? NULL : json_append_object(processes);

        if (!process)
            continue;
        json_add_text(process, "process", services[i].name);
        json_add_text(process, "status", words[state]);
        json_add_text(process, "problem", state == SERVICE_HEALTHY ? NULL : why.message);
    }
    return processes;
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
