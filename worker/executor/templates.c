#include "executor/templates.h"

#include "common/clock.h"
#include "common/log.h"
#include "common/text.h"
#include "executor/engine/counters.h"

#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

#define SWEEP_MS 10000
#define IDLE_MS 300000
/*
 * One that was used within this time does not make way for another. With more templates wanted than fit, some then
 * stay and the other runs start their own interpreters, which is cheaper than starting a template for each.
 */
#define IN_USE_MS 1000
#define RETRY_MS 60000
/* What one is taken to need until one of its name has been measured. */
#define ASSUMED_MB 48
/* Of memory_total_mb, the most that templates take, whatever their own setting says. */
#define MOST_PERCENT 25

/* What is known of the templates of one name. There are as many of these as an image has names. */
struct record {
    SLIST_ENTRY(record) link;
    char name[TEMPLATE_NAME_SIZE];
    int64_t memory_mb, retry_at_ms;
};

struct template
{
    TAILQ_ENTRY(template) link;
    struct templates *templates;
    struct record *record;
    struct sandbox *sandbox;
    const struct image *image;
    int64_t memory_mb, used_at_ms;
};

struct templates {
    uv_timer_t timer;
    struct host *host;
    templates_dropping *dropping;
    void *owner;
    int64_t budget_mb, memory_mb;
    TAILQ_HEAD(, template) all; /* least recently used first */
    SLIST_HEAD(, record) records;
};

static void remove_template(struct template *template)
{
    TAILQ_REMOVE(&template->templates->all, template, link);
    template->templates->memory_mb -= template->memory_mb;
    sandbox_destroy(template->sandbox);
    free(template);
}

/* A running fork keeps its template's pages, so removing that template would free nothing. */
static void remove_unless_running(struct template *template)
{
    template->templates->dropping(template->templates->owner, template->sandbox);
    if (sandbox_fork_count(template->sandbox) == 0)
        remove_template(template);
}

/* Returns whether there is then room for that much more. */
static bool make_room(struct templates *templates, int64_t wanted_mb, int64_t unused_ms)
{
    for (struct template *template = TAILQ_FIRST(&templates->all), *next; template; template = next) {
        next = TAILQ_NEXT(template, link);
        if (templates->memory_mb + wanted_mb <= templates->budget_mb || clock_ms() - template->used_at_ms < unused_ms)
            break;
        remove_unless_running(template);
    }
    return templates->memory_mb + wanted_mb <= templates->budget_mb;
}

static void keep_alive(const struct template *template)
{
    sandbox_expire_in(template->sandbox, SPARE_LIFE_MS, NULL);
}

static void on_ready(void *owner)
{
    struct template *template = owner;
    int64_t memory_mb = (cgroup_uncached_bytes(sandbox_cgroup(template->sandbox)) >> 20) + 1;

    template->templates->memory_mb += memory_mb - template->memory_mb;
    template->memory_mb = template->record->memory_mb = memory_mb;
    keep_alive(template);
    make_room(template->templates, 0, 0);
}

/* Sandboxes that waited for it go on without a fork. */
static void on_ended(void *owner, const struct error *why, bool is_ours)
{
    struct template *template = owner;
    struct error err = *why;

    error_wrap(&err, "the template \"%s\" has ended", template->record->name);
    log_error(&err);
    if (!sandbox_is_ready(template->sandbox))
        template->record->retry_at_ms = clock_ms() + RETRY_MS;
    remove_template(template);
}

static void sweep(uv_timer_t *timer)
{
    struct templates *templates = timer->data;

    make_room(templates, 0, 0);
    for (struct template *template = TAILQ_FIRST(&templates->all), *next; template; template = next) {
        next = TAILQ_NEXT(template, link);
        if (sandbox_is_ready(template->sandbox))
            keep_alive(template);
        if (clock_ms() - template->used_at_ms > IDLE_MS || template->image != templates->host->image)
            remove_unless_running(template);
    }
}

static struct record *record_of(struct templates *templates, const char *name)
{
    struct record *record;

    SLIST_FOREACH(record, &templates->records, link)
    if (strcmp(record->name, name) == 0)
        return record;
    record = mem_zeroed(sizeof *record);
    record->memory_mb = MIN(ASSUMED_MB, templates->budget_mb / 2 + 1);
    text_copy(record->name, sizeof record->name, name);
    SLIST_INSERT_HEAD(&templates->records, record, link);
    return record;
}

struct sandbox *template_start(struct host *host, struct sandbox *container, struct image *image, const char *name)
{
    AUTO_BUF frame = {0};

    frame_put(&frame, FRAME_TEMPLATE, (struct span[]){span_of(name)}, 1);
    return sandbox_start(
        host, &(struct sandbox_spec){
                  .image = image, .purpose = FOR_TEMPLATE, .spawner = container, .first_frames = buf_span(&frame)});
}

static struct template *add_template(struct templates *templates, struct sandbox *container, struct image *image,
                                     struct record *record)
{
    static const struct sandbox_events events = {.ready = on_ready, .ended = on_ended};
    struct template *template;

    if (clock_ms() < record->retry_at_ms || record->memory_mb > templates->budget_mb ||
        !make_room(templates, record->memory_mb, IN_USE_MS))
        return NULL;
    template = mem_zeroed(sizeof *template);
    *template = (struct template){.templates = templates,
                                  .record = record,
                                  .sandbox = template_start(templates->host, container, image, record->name),
                                  .image = image,
                                  .memory_mb = record->memory_mb};
    templates->memory_mb += template->memory_mb;
    sandbox_listen(template->sandbox, &events, template);
    return template;
}

struct sandbox *templates_find(struct templates *templates, struct sandbox *container, struct image *image,
                               const char *name)
{
    struct record *record = record_of(templates, name);
    struct template *template;

    TAILQ_FOREACH (template, &templates->all, link)
        if (template->record == record && sandbox_spawner(template->sandbox) == container)
            break;
    if (template && template->memory_mb > templates->budget_mb) {
        remove_unless_running(template);
        return NULL;
    }
    if (template)
        TAILQ_REMOVE(&templates->all, template, link);
    else if (!(template = add_template(templates, container, image, record)))
        return NULL;
    template->used_at_ms = clock_ms();
    TAILQ_INSERT_TAIL(&templates->all, template, link);
    return template->sandbox;
}

int64_t templates_memory_mb(const struct templates *templates)
{
    return templates->memory_mb;
}

struct templates *templates_open(struct host *host, templates_dropping *dropping, void *owner)
{
    struct templates *templates = mem_zeroed(sizeof *templates);

    *templates = (struct templates){.host = host, .dropping = dropping, .owner = owner};
    templates->budget_mb = MIN(host->config->template_memory_mb, host->config->memory_total_mb * MOST_PERCENT / 100);
    TAILQ_INIT(&templates->all);
    uv_timer_init(host->loop, &templates->timer);
    templates->timer.data = templates;
    uv_timer_start(&templates->timer, sweep, SWEEP_MS, SWEEP_MS);
    return templates;
}

static void free_templates(uv_handle_t *handle)
{
    free(handle->data);
}

void templates_close(struct templates *templates)
{
    for (struct template *template = TAILQ_FIRST(&templates->all), *next; template; template = next) {
        next = TAILQ_NEXT(template, link);
        remove_template(template);
    }
    for (struct record *record = SLIST_FIRST(&templates->records), *next; record; record = next) {
        next = SLIST_NEXT(record, link);
        free(record);
    }
    uv_close((uv_handle_t *)&templates->timer, free_templates);
}
