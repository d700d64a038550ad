/* The package registries that the administrator configured: the only places that an installer can reach. */
#pragma once

#include "common/config.h"
#include "common/launch_protocol.h"

#include <netinet/in.h>

#define MOST_ENDPOINTS LAUNCH_MOST_LISTENERS

struct endpoint {
    char host[256], port[8];
    struct in_addr inside; /* the address that stands for it in the installer's container */
};

struct registry {
    const char *url;
    struct endpoint endpoints[MOST_ENDPOINTS];
    size_t count;
};

/* The URL that is configured for "pip" or "npm", or NULL. */
const char *registry_url(const struct config *config, const char *manager);

/* Its own host, and those in registry_hosts. Fails if there is no URL, or a setting is malformed. */
int registry_describe(const struct config *config, const char *manager, struct registry *out, struct error *err);

/* The /etc/hosts of the installer with this purpose. A registry that is not configured, or is malformed, adds nothing.
 */
void registry_hosts_file(const struct config *config, enum launch_purpose purpose, struct buf *out);
