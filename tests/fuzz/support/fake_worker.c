#include "fake_worker.h"

#include "common/log.h"
#include "executor/capacity.h"

struct limits fake_ticket_limits;

int ticket_verify(const struct ticket_keys *keys, const struct claim *claim, struct ticket *out, struct error *err)
{
    *out = (struct ticket){.limits = fake_ticket_limits};
    return 0;
}

void pool_refill_soon(struct pool *pool)
{
}

struct sandbox *pool_take(struct pool *pool, const struct sandbox_need *need, bool *is_warm)
{
    *is_warm = false;
    return sandbox_start(NULL, NULL);
}

int layer_set_get(struct layer_set *set, struct layers *layers, struct image *image, const cJSON *own,
                  const struct strings *specs, const char *evicted, struct error *err)
{
    return error_set(err, "there is no registry");
}

void layer_set_release(struct layer_set *set)
{
}

bool capacity_admits(const struct execution *waiting)
{
    return true;
}

static void ignore_storable(void *owner, bool urgent)
{
}

static void ignore_changed(void *owner)
{
}

const struct workload_events fake_workload_events = {ignore_storable, ignore_changed};

void log_attempt(const char *run_id, const char *attempt_id, const char *format, ...)
{
}
