#include "executor/packages/layers.h"

#include "common/clock.h"
#include "common/files.h"
#include "common/log.h"
#include "common/text.h"
#include "executor/packages/freshness.h"
#include "executor/packages/installer.h"
#include "executor/packages/registry.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

#define MOST_INSTALLERS 2
#define POLL_MS 50

/*
 * A request that has ended is kept for this long, so that each execution which is polling for it learns of a failure,
 * or opens the new layer before it can be evicted.
 */
#define REMEMBER_MS 1000

/* After a failure that may pass, such as a registry's, the install is tried again after each of these. */
static const int64_t retry_after_ms[] = {1000, 4000};

enum step {
    QUEUED,
    BEGINNING, /* on a thread: taking the draft, and emptying it */
    INSTALLING,
    STORING, /* on a thread: making the draft a layer or removing it, and evicting others */
    DONE
};

struct request {
    uv_work_t work;
    TAILQ_ENTRY(request) link;
    struct layers *layers;
    struct image *image;
    const cJSON *rules;
    struct strings specs;
    char key[SHA256_HEX_SIZE];
    cJSON *evictions;
    struct layer layer;
    char *draft;
    enum step step;
    int lock, began; /* as cache_begin gives them */
    struct installer *installer;
    cJSON *installed;
    int64_t bytes, ended_ms, start_after_ms;
    size_t retries;
    struct error failure; /* its message is empty if there was none */
};

struct layers {
    uv_timer_t timer;
    struct host *host;
    TAILQ_HEAD(, request) requests;
    int installing; /* requests from BEGINNING to STORING */
    bool closing;
};

static void evict(const struct host *host)
{
    cache_evict(host->layer_store, host->config->layer_cache_mb << 20);
}

static void storing(uv_work_t *work)
{
    struct request *request = (struct request *)work;
    const struct host *host = request->layers->host;

    if (request->installed &&
        cache_commit(host->layer_store, request->key, request->lock, request->installed, request->bytes,
                     freshness_last_eviction_ms(request->evictions), &request->failure) == 0) {
        if (cache_use(host->layer_store, request->key, &request->layer))
            log_info("installed the layer %s", request->layer.id);
    } else if (request->lock >= 0)
        folder_remove(request->draft);
    mem_close(&request->lock);
    evict(host);
}

static void after_storing(uv_work_t *work, int status)
{
    struct request *request = (struct request *)work;

    if (request->failure.message[0])
        log_info("could not install the set of packages %s: %s", request->key, request->failure.message);
    request->layers->installing--;
    request->step = DONE;
    request->ended_ms = clock_ms();
    if (request->failure.number == EAGAIN && request->retries < COUNT(retry_after_ms)) {
        request->start_after_ms = clock_ms() + retry_after_ms[request->retries++];
        request->failure = (struct error){0};
        request->step = QUEUED;
    }
}

static void on_installed(void *owner, const cJSON *installed, int64_t bytes, const struct error *err)
{
    struct request *request = owner;

    if (err)
        request->failure = *err;
    request->installed = cJSON_Duplicate(installed, true);
    request->bytes = bytes;
    request->installer = NULL;
    request->step = STORING;
    uv_queue_work(request->layers->host->loop, &request->work, storing, after_storing);
}

static void beginning(uv_work_t *work)
{
    struct request *request = (struct request *)work;

    request->began = cache_begin(request->layers->host->layer_store, request->key, &request->lock, &request->failure);
}

static void after_beginning(uv_work_t *work, int status)
{
    struct request *request = (struct request *)work;
    struct layers *layers = request->layers;

    if (request->began == 0) {
        request->step = QUEUED; /* another worker is installing it */
        layers->installing--;
        return;
    }
    request->step = INSTALLING;
    if (request->began > 0 && !layers->closing)
        request->installer = installer_start(layers->host, request->image, request->rules, &request->specs,
                                             request->draft, on_installed, request, &request->failure);
    if (!request->installer)
        on_installed(request, NULL, 0, NULL);
}

static bool use_if_fresh(const struct layers *layers, const char *key, const struct strings *specs,
                         const cJSON *evictions, struct layer *layer)
{
    if (cache_use(layers->host->layer_store, key, layer) && !freshness_holds(layer, specs, evictions))
        cache_release(layer);
    return layer->installed != NULL;
}

static void try_starting(struct request *request)
{
    struct layers *layers = request->layers;

    if (use_if_fresh(layers, request->key, &request->specs, request->evictions, &request->layer)) {
        request->step = DONE; /* another worker has installed it */
        request->ended_ms = clock_ms();
    } else if (layers->installing < MOST_INSTALLERS) {
        request->step = BEGINNING;
        layers->installing++;
        uv_queue_work(layers->host->loop, &request->work, beginning, after_beginning);
    }
}

static void forget(struct request *request)
{
    TAILQ_REMOVE(&request->layers->requests, request, link);
    cache_release(&request->layer);
    image_release(&request->image);
    strings_free(&request->specs);
    json_release(&request->installed);
    json_release(&request->evictions);
    free(request->draft);
    free(request);
}

static void on_timer(uv_timer_t *timer)
{
    struct layers *layers = timer->data;

    for (struct request *request = TAILQ_FIRST(&layers->requests), *next; request; request = next) {
        next = TAILQ_NEXT(request, link);
        if (request->step == QUEUED && clock_ms() >= request->start_after_ms)
            try_starting(request);
        else if (request->step == DONE && clock_ms() - request->ended_ms > REMEMBER_MS)
            forget(request);
    }
    if (TAILQ_EMPTY(&layers->requests))
        uv_timer_stop(timer);
}

static void make_key(const struct layers *layers, const struct image *image, const cJSON *language,
                     const struct strings *specs, char key[SHA256_HEX_SIZE])
{
    const char *url = registry_url(layers->host->config, json_string(json_get(language, "packages"), "manager"));
    AUTO_BUF lines = {0};

    buf_printf(&lines, "%s\n%s\n%s\n", image->digest, language->string, url ? url : "");
    for (size_t i = 0; i < specs->count; i++)
        buf_printf(&lines, "%s\n", specs->items[i]);
    crypto_sha256_hex((struct span[]){buf_span(&lines)}, 1, key);
}

static struct request *request_for(struct layers *layers, struct image *image, const cJSON *language,
                                   const struct strings *specs, const cJSON *evictions, const char *key)
{
    struct request *request;

    TAILQ_FOREACH (request, &layers->requests, link)
        if (strcmp(request->key, key) == 0)
            return request;
    request = mem_zeroed(sizeof *request);
    *request = (struct request){.layers = layers, .rules = json_get(language, "packages"), .lock = -1};
    text_copy(request->key, sizeof request->key, key);
    request->evictions = cJSON_Duplicate(evictions, true);
    request->image = image_hold(image);
    request->draft = cache_draft_path(layers->host->layer_store, key);
    for (size_t i = 0; i < specs->count; i++)
        strings_add(&request->specs, specs->items[i]);
    TAILQ_INSERT_TAIL(&layers->requests, request, link);
    uv_timer_start(&layers->timer, on_timer, 0, POLL_MS);
    return request;
}

int layers_get(struct layers *layers, struct image *image, const cJSON *language, const struct strings *specs,
               const cJSON *evictions, struct layer *layer, struct error *err)
{
    const struct request *request;
    char key[SHA256_HEX_SIZE];

    if (!json_get(language, "packages"))
        return error_set(err, "the worker's image cannot install packages for this language");
    make_key(layers, image, language, specs, key);
    if (layer && use_if_fresh(layers, key, specs, evictions, layer))
        return 1;
    request = request_for(layers, image, language, specs, evictions, key);
    if (layer && request->step != DONE)
        layer->is_awaited = true;
    /* A failure that may pass is only for those who waited. Any other waits until it is forgotten, and tries anew. */
    if (request->step != DONE || !request->failure.message[0] ||
        (request->failure.number == EAGAIN && layer && !layer->is_awaited))
        return 0;
    *err = request->failure;
    return -1;
}

struct layers *layers_open(struct host *host, struct error *err)
{
    static const char *const managers[] = {"pip", "npm"};
    struct registry registry;
    struct layers *layers;

    for (size_t i = 0; i < COUNT(managers); i++)
        if (registry_url(host->config, managers[i]) && registry_describe(host->config, managers[i], &registry, err) < 0)
            return NULL;
    evict(host);
    layers = mem_zeroed(sizeof *layers);
    layers->host = host;
    TAILQ_INIT(&layers->requests);
    uv_timer_init(host->loop, &layers->timer);
    layers->timer.data = layers;
    return layers;
}

static void free_layers(uv_handle_t *handle)
{
    free(handle->data);
}

void layers_close(struct layers *layers)
{
    struct request *request;

    layers->closing = true;
    uv_timer_stop(&layers->timer);
    TAILQ_FOREACH (request, &layers->requests, link)
        if (request->installer)
            installer_stop(request->installer);
    while (layers->installing > 0)
        uv_run(layers->host->loop, UV_RUN_ONCE);
    for (struct request *next = TAILQ_FIRST(&layers->requests); (request = next);) {
        next = TAILQ_NEXT(request, link);
        forget(request);
    }
    uv_close((uv_handle_t *)&layers->timer, free_layers);
}
