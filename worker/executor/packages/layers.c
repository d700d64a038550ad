#include "executor/packages/layers.h"

#include "common/clock.h"
#include "common/files.h"
#include "common/log.h"
#include "common/text.h"
#include "executor/packages/installer.h"
#include "executor/packages/registry.h"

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

struct request {
    TAILQ_ENTRY(request) link;
    struct layers *layers;
    struct image *image;
    const cJSON *rules;
    struct strings specs;
    struct layer layer;
    char *draft;
    int lock;
    struct installer *installer; /* NULL while it waits its turn, and once it has ended */
    int64_t ended_ms;            /* 0 until then */
    struct error failure;        /* its message is empty if there was none */
};

struct layers {
    uv_timer_t timer;
    struct host *host;
    TAILQ_HEAD(, request) requests;
    int installing;
};

static void stop_installing(struct request *request)
{
    if (request->installer) {
        installer_close(request->installer);
        request->layers->installing--;
    }
    request->installer = NULL;
    if (request->lock >= 0 && request->layer.fd < 0)
        folder_remove(request->draft);
    mem_close(&request->lock);
}

static void end(struct request *request, const struct error *err)
{
    request->ended_ms = clock_ms();
    if (err) {
        request->failure = *err;
        log_info("could not install the layer %s: %s", request->layer.key, err->message);
    }
    stop_installing(request);
}

static void on_installed(void *owner, const cJSON *installed, int64_t bytes, const struct error *err)
{
    struct request *request = owner;
    const struct config *config = request->layers->host->config;
    struct error storing;

    if (!err && cache_commit(config, request->layer.key, request->lock, installed, bytes, &storing) < 0)
        err = &storing;
    if (!err && cache_use(config, &request->layer))
        log_info("installed the layer %s", request->layer.key);
    end(request, err);
    cache_evict(config);
}

static void try_starting(struct request *request)
{
    struct layers *layers = request->layers;
    struct error err;
    int began;

    if (cache_use(layers->host->config, &request->layer)) {
        end(request, NULL); /* another worker has installed it */
        return;
    }
    began = layers->installing < MOST_INSTALLERS
                ? cache_begin(layers->host->config, request->layer.key, &request->lock, &err)
                : 0;
    if (began > 0)
        request->installer = installer_start(layers->host, request->image, request->rules, &request->specs,
                                             request->draft, on_installed, request, &err);
    if (request->installer)
        layers->installing++;
    else if (began != 0)
        end(request, &err);
}

static void forget(struct request *request)
{
    TAILQ_REMOVE(&request->layers->requests, request, link);
    stop_installing(request);
    cache_release(&request->layer);
    image_release(&request->image);
    strings_free(&request->specs);
    free(request->draft);
    free(request);
}

static void on_timer(uv_timer_t *timer)
{
    struct layers *layers = timer->data;

    for (struct request *request = TAILQ_FIRST(&layers->requests), *next; request; request = next) {
        next = TAILQ_NEXT(request, link);
        if (request->ended_ms == 0 && !request->installer)
            try_starting(request);
        else if (request->ended_ms > 0 && clock_ms() - request->ended_ms > REMEMBER_MS)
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
                                   const struct strings *specs, const char *key)
{
    struct request *request;

    TAILQ_FOREACH (request, &layers->requests, link)
        if (strcmp(request->layer.key, key) == 0)
            return request;
    request = mem_zeroed(sizeof *request);
    *request = (struct request){.layers = layers, .rules = json_get(language, "packages"), .layer.fd = -1, .lock = -1};
    text_copy(request->layer.key, sizeof request->layer.key, key);
    request->image = image_hold(image);
    request->draft = cache_draft_path(layers->host->config, key);
    for (size_t i = 0; i < specs->count; i++)
        strings_add(&request->specs, specs->items[i]);
    TAILQ_INSERT_TAIL(&layers->requests, request, link);
    uv_timer_start(&layers->timer, on_timer, 0, POLL_MS);
    return request;
}

int layers_get(struct layers *layers, struct image *image, const cJSON *language, const struct strings *specs,
               struct layer *layer, struct error *err)
{
    const struct request *request;
    struct layer unheld;

    if (!json_get(language, "packages"))
        return error_set(err, "the worker's image cannot install packages for this language");
    make_key(layers, image, language, specs, layer ? layer->key : unheld.key);
    if (layer && cache_use(layers->host->config, layer))
        return 1;
    request = request_for(layers, image, language, specs, layer ? layer->key : unheld.key);
    if (!request->failure.message[0])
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
    cache_evict(host->config);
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
    while (!TAILQ_EMPTY(&layers->requests))
        forget(TAILQ_FIRST(&layers->requests));
    uv_close((uv_handle_t *)&layers->timer, free_layers);
}
