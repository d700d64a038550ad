#include "cli/stack/registry_survey.h"

#include "cli/confirm.h"
#include "common/launch_protocol.h"

#include <curl/curl.h>
#include <stdlib.h>
#include <string.h>

#define URL_MAX_BYTES 1024
#define PAGE_MAX_BYTES (64 << 20)
#define MOST_REDIRECTS 5
#define TIMEOUT_S 60L
#define HOST_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_"
#define URL_LETTERS HOST_LETTERS ":/~%+@"

struct page {
    char *url; /* where it was found, after any redirects */
    struct buf body;
    bool wants_body;
};

/* Resolves a link from base, which may be NULL. Returns NULL unless that gives http or https. The caller frees both. */
static char *resolve(const char *base, const char *link, char **host_and_port)
{
    CURLU *parsed = mem_checked(curl_url());
    char *url = NULL, *host = NULL, *port = NULL, *result = NULL;

    if ((!base || curl_url_set(parsed, CURLUPART_URL, base, 0) == CURLUE_OK) &&
        curl_url_set(parsed, CURLUPART_URL, link, 0) == CURLUE_OK &&
        curl_url_get(parsed, CURLUPART_URL, &url, 0) == CURLUE_OK &&
        (span_starts(span_of(url), "http://") || span_starts(span_of(url), "https://")) &&
        curl_url_get(parsed, CURLUPART_HOST, &host, 0) == CURLUE_OK && !host[strspn(host, HOST_LETTERS)] &&
        curl_url_get(parsed, CURLUPART_PORT, &port, CURLU_DEFAULT_PORT) == CURLUE_OK) {
        result = mem_string(url);
        *host_and_port = mem_printf("%s:%s", host, port);
    }
    curl_free(url);
    curl_free(host);
    curl_free(port);
    curl_url_cleanup(parsed);
    return result;
}

int registry_survey_check_url(const char *url, struct error *err)
{
    AUTO_FREE char *host = NULL;
    AUTO_FREE char *resolved = resolve(NULL, url, &host);
    const char *authority = strstr(url, "://");

    if (!resolved || !authority || strlen(url) > URL_MAX_BYTES || url[strspn(url, URL_LETTERS)])
        return error_set(err, "--registry takes an http or https URL of up to %d bytes, with no query", URL_MAX_BYTES);
    if (authority[3 + strcspn(authority + 3, "/@")] != '@')
        return 0;
    error_set(err, "--registry takes no user or password, since others may be able to read %s", config_path());
    return error_hint(err, "Put such a URL in that file yourself, and run \"runmoat up\".");
}

/* Returns the link's URL, once its host is the registry's own or one that the user has allowed; or else NULL. */
static char *admit(struct registry_survey *survey, const char *base, const char *link, struct error *err)
{
    AUTO_FREE char *own_host = NULL;
    AUTO_FREE char *own = resolve(NULL, survey->url, &own_host);
    AUTO_FREE char *host = NULL;
    AUTO_FREE char *url = resolve(base, link, &host);

    if (!own || !url) {
        error_set(err, "the registry has a link that is not an http or https URL with a host name or an IPv4 address");
        return NULL;
    }
    if (strcmp(host, own_host) == 0 || strings_has(&survey->hosts, host))
        return mem_string(url);
    if (survey->hosts.count + 1 >= LAUNCH_MOST_LISTENERS) {
        error_set(err, "the registry needs more than the %d hosts that registry_hosts takes",
                  LAUNCH_MOST_LISTENERS - 1);
        return NULL;
    }
    if (confirm(survey->call, err, "The registry sends its clients to %s. Let installers reach that too?", host) < 0)
        return NULL;
    strings_add(&survey->hosts, host);
    return mem_string(url);
}

static size_t take_bytes(char *bytes, size_t size, size_t count, void *owner)
{
    struct page *page = owner;

    if (!page->wants_body || page->body.length + count > PAGE_MAX_BYTES)
        return 0;
    buf_append(&page->body, bytes, count);
    return count;
}

/* Returns the status, or -1. *location is set after a redirect, and the caller frees it. */
static long ask(const struct registry_survey *survey, struct page *page, char **location, struct error *err)
{
    struct curl_slist *accept =
        curl_slist_append(NULL, "Accept: application/vnd.npm.install-v1+json, text/html, */*;q=0.1");
    const char *authorities = survey->call->config.registry_ca_file;
    CURL *curl = mem_checked(curl_easy_init());
    char *redirect = NULL;
    long status = -1;
    CURLcode code;

    buf_free(&page->body);
    curl_easy_setopt(curl, CURLOPT_URL, page->url);
    curl_easy_setopt(curl, CURLOPT_PROXY, ""); /* an installer uses none */
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, accept);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, TIMEOUT_S);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, take_bytes);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, page);
    if (authorities)
        curl_easy_setopt(curl, CURLOPT_CAINFO, authorities);
    code = curl_easy_perform(curl);
    if (code == CURLE_OK || (code == CURLE_WRITE_ERROR && !page->wants_body)) {
        curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
        curl_easy_getinfo(curl, CURLINFO_REDIRECT_URL, &redirect);
        *location = redirect ? mem_string(redirect) : NULL;
    } else {
        error_set(err, "could not read %.200s: %s", page->url,
                  code == CURLE_WRITE_ERROR ? "it is above 64 MiB" : curl_easy_strerror(code));
    }
    curl_easy_cleanup(curl);
    curl_slist_free_all(accept);
    return status;
}

/* Follows redirects. Returns the last status, or -1. */
static long fetch(struct registry_survey *survey, struct page *page, struct error *err)
{
    for (int redirects = 0; redirects <= MOST_REDIRECTS; redirects++) {
        AUTO_FREE char *location = NULL;
        long status = ask(survey, page, &location, err);

        if (!location)
            return status;
        free(page->url);
        page->url = admit(survey, NULL, location, err);
        if (!page->url)
            return -1;
    }
    return error_set(err, "the registry redirects more than %d times", MOST_REDIRECTS);
}

/* The links to files: each version's tarball in npm's JSON, or each anchor in pip's HTML that leads to a wheel. */
static void list_links(const struct page *page, struct strings *links)
{
    AUTO_JSON *document = cJSON_Parse(buf_span(&page->body).data);
    const cJSON *version;

    cJSON_ArrayForEach (version, json_get(document, "versions"))
        if (json_string(json_get(version, "dist"), "tarball"))
            strings_add(links, json_string(json_get(version, "dist"), "tarball"));
    for (const char *at = buf_span(&page->body).data; !document && (at = strstr(at, "href="));) {
        struct span link;

        at += strlen("href=");
        at += *at == '"' || *at == '\'';
        link = (struct span){at, strcspn(at, "\"'> #")};
        if (memmem(link.data, link.length, ".whl", strlen(".whl")))
            strings_adopt(links, span_string(link));
        at += link.length;
    }
}

/* The last file, which is usually the newest, is asked for, to see whether that is redirected. */
static int survey_files(struct registry_survey *survey, const struct page *page, struct error *err)
{
    AUTO_STRINGS links = {0};
    struct page file = {0};
    long status;

    list_links(page, &links);
    for (size_t i = 0; i < links.count; i++) {
        free(file.url);
        file.url = admit(survey, page->url, links.items[i], err);
        if (!file.url)
            return -1;
    }
    survey->packages_found += links.count > 0;
    status = file.url ? fetch(survey, &file, err) : 0;
    free(file.url);
    return status < 0 ? -1 : 0;
}

int registry_survey_package(struct registry_survey *survey, const char *name, struct error *err)
{
    int base_length = (int)strlen(survey->url) - span_ends(span_of(survey->url), "/");
    const char *slash = strchr(name, '/'); /* after an npm package's scope */
    struct page page = {.wants_body = true};
    long status;

    page.url =
        slash ? mem_printf("%.*s/%.*s%%2f%s", base_length, survey->url, (int)(slash - name), name, slash + 1)
              : mem_printf("%.*s/%s%s", base_length, survey->url, name, strcmp(survey->manager, "pip") == 0 ? "/" : "");
    status = fetch(survey, &page, err);
    if (status == 200)
        status = survey_files(survey, &page, err);
    else if (status >= 0 && status != 404)
        status = error_set(err, "the registry answered %ld when it was asked for %s", status, name);
    free(page.url);
    buf_free(&page.body);
    return status < 0 ? -1 : 0;
}
