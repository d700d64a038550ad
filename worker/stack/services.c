#include "stack/services.h"

#include "bridge/bridge.h"
#include "stack/ports.h"
#include "stack/service.h"
#include "stack/state.h"

/* In the order of starting. They stop in the reverse, so the notary seals what the others last did. */
static const struct {
    const char *name;
    enum login login;
} services[] = {{"notary", LOGIN_NOTARY}, {"worker", LOGIN_WORKER}, {"bridge", LOGIN_BRIDGE}};

static int port_of(const struct config *config, const char *name, int usual, struct error *err)
{
    return ports_choose(config, name, service_pid(config, name) ? ports_last(config, name) : 0, usual, err);
}

static int add_bridge_variables(const struct config *config, struct strings *variables, struct error *err)
{
    int port = config->bridge_listen ? 0 : port_of(config, "bridge", BRIDGE_USUAL_PORT, err);

    if (port > 0)
        strings_adopt(variables, mem_printf("RUNMOAT_BRIDGE_LISTEN=127.0.0.1:%d", port));
    return port < 0 ? -1 : 0;
}

static int start(const struct config *config, const char *name, enum login login, const char *image_digest,
                 struct error *err)
{
    AUTO_FREE char *url = state_read_login(config, login, err);
    AUTO_STRINGS variables = {0};

    if (!url || (login == LOGIN_BRIDGE && add_bridge_variables(config, &variables, err) < 0))
        return -1;
    strings_adopt(&variables, mem_printf("RUNMOAT_DATABASE_URL=%s", url));
    if (login == LOGIN_WORKER)
        strings_adopt(&variables, mem_printf("RUNMOAT_STARTED_WITH=%s", image_digest));
    return service_start(config, name, &variables, err);
}

int services_start(const struct config *config, const char *image_digest, struct error *err)
{
    int count = 0;

    for (size_t i = 0; i < COUNT(services); i++) {
        int started = start(config, services[i].name, services[i].login, image_digest, err);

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
