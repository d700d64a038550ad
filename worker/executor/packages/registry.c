#include "executor/packages/registry.h"

#include "common/text.h"

#include <arpa/inet.h>
#include <curl/curl.h>
#include <string.h>

#define FIRST_INSIDE_ADDRESS 0x7f000101 /* 127.0.1.1 */

const char *registry_url(const struct config *config, const char *manager)
{
    if (span_is(span_of(manager), "pip"))
        return config->pip_registry;
    return span_is(span_of(manager), "npm") ? config->npm_registry : NULL;
}

static bool parse_endpoint(const char *url, struct endpoint *out)
{
    CURLU *parsed = mem_checked(curl_url());
    char *host = NULL, *port = NULL;
    bool good = (span_starts(span_of(url), "http://") || span_starts(span_of(url), "https://")) &&
                curl_url_set(parsed, CURLUPART_URL, url, 0) == CURLUE_OK &&
                curl_url_get(parsed, CURLUPART_HOST, &host, 0) == CURLUE_OK &&
                curl_url_get(parsed, CURLUPART_PORT, &port, CURLU_DEFAULT_PORT) == CURLUE_OK && host[0] != '[';

    if (good) {
        text_copy(out->host, sizeof out->host, host);
        text_copy(out->port, sizeof out->port, port);
    }
    curl_free(host);
    curl_free(port);
    curl_url_cleanup(parsed);
    return good;
}

static bool add_endpoint(struct registry *registry, const char *url)
{
    struct endpoint added;

    if (registry->count == MOST_ENDPOINTS || !parse_endpoint(url, &added))
        return false;
    if (inet_pton(AF_INET, strcmp(added.host, "localhost") == 0 ? "127.0.0.1" : added.host, &added.inside) != 1)
        added.inside.s_addr = htonl(FIRST_INSIDE_ADDRESS + (uint32_t)registry->count);
    for (size_t i = 0; i < registry->count; i++) {
        const struct endpoint *known = &registry->endpoints[i];

        if (strcmp(known->host, added.host) == 0)
            added.inside = known->inside;
        if (known->inside.s_addr == added.inside.s_addr && strcmp(known->port, added.port) == 0)
            return true;
    }
    registry->endpoints[registry->count++] = added;
    return true;
}

int registry_describe(const struct config *config, const char *manager, struct registry *out, struct error *err)
{
    AUTO_FREE char *others = mem_string(config->registry_hosts ? config->registry_hosts : "");
    char *rest = others;

    *out = (struct registry){.url = registry_url(config, manager)};
    if (!out->url)
        return error_set(err,
                         "the worker has no registry for %s; its administrator can set %s_registry, or on a local "
                         "stack use \"runmoat package allow --registry\"",
                         manager, manager);
    if (!add_endpoint(out, out->url))
        return error_set(err, "%s_registry must be an http or https URL, with a host name or an IPv4 address", manager);
    for (char *word; (word = strsep(&rest, ", "));) {
        AUTO_FREE char *url = mem_printf("https://%s/", word);

        if (word[0] && (strchr(word, '/') || !add_endpoint(out, url)))
            return error_set(err, "registry_hosts takes up to %d of HOST or HOST:PORT, not \"%s\"", MOST_ENDPOINTS - 1,
                             word);
    }
    return 0;
}

void registry_hosts_file(const struct config *config, enum launch_purpose purpose, struct buf *out)
{
    struct registry registry;
    struct error ignored;

    if (registry_describe(config, purpose == FOR_PIP ? "pip" : "npm", &registry, &ignored) < 0)
        return;
    buf_printf(out, "127.0.0.1 localhost sandbox\n");
    for (size_t i = 0; i < registry.count; i++) {
        char address[INET_ADDRSTRLEN];

        inet_ntop(AF_INET, &registry.endpoints[i].inside, address, sizeof address);
        buf_printf(out, "%s %s\n", address, registry.endpoints[i].host);
    }
}
