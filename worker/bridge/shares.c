#include "bridge/shares.h"

#include "common/clock.h"
#include "common/text.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* All bodies and answers together may take bridge_body_mb and this much more, which is what the largest body leaves. */
#define SPARE_BYTES ((size_t)48 << 20)
/* A principal may hold this much, however much others do. Those that are not known may hold no more. */
#define ASSURED_BYTES ((size_t)4 << 20)
/* What is too large ever to fit may be held while the others have no more than the budget divided by this. */
#define NEARLY_EMPTY 8
#define LONGEST_WAIT_MS 30000
#define CHECK_MS 250
/* A secret has one place, chosen by its hash. One that has lost its place to another is asked about again. */
#define SECRET_PLACES 16384

struct known_secret {
    unsigned char sha256[SHA256_BYTES];
    char principal_id[UUID_SIZE];
};

struct shares {
    uv_timer_t timer;
    const struct config *config;
    TAILQ_HEAD(, share) all;
    TAILQ_HEAD(, holding) waiting;
    int64_t holdings; /* in principals' shares */
    size_t bytes;
    struct known_secret secrets[SECRET_PLACES];
};

static struct known_secret *place_of(struct shares *shares, const char *secret, unsigned char sha256[SHA256_BYTES])
{
    crypto_sha256((struct span[]){span_of(secret)}, 1, sha256);
    return &shares->secrets[(sha256[0] << 8 | sha256[1]) % SECRET_PLACES];
}

void shares_remember(struct shares *shares, const char *secret, const char *principal_id)
{
    unsigned char sha256[SHA256_BYTES];
    struct known_secret *known = place_of(shares, secret, sha256);

    if (!principal_id && memcmp(known->sha256, sha256, sizeof sha256) != 0)
        return;
    memcpy(known->sha256, sha256, sizeof sha256);
    text_copy(known->principal_id, sizeof known->principal_id, principal_id ? principal_id : "");
}

static void join(struct holding *holding, const char *principal_id)
{
    struct share *share;

    TAILQ_FOREACH (share, &holding->shares->all, link)
        if (strcmp(share->principal_id, principal_id) == 0)
            break;
    if (!share) {
        share = mem_zeroed(sizeof *share);
        text_copy(share->principal_id, sizeof share->principal_id, principal_id);
        TAILQ_INSERT_TAIL(&holding->shares->all, share, link);
    }
    holding->share = share;
    holding->shares->holdings += principal_id[0] != '\0';
    share->holdings++;
    share->bytes += holding->bytes;
}

static void leave(struct holding *holding)
{
    struct share *share = holding->share;

    holding->shares->holdings -= share->principal_id[0] != '\0';
    share->bytes -= holding->bytes;
    if (--share->holdings > 0)
        return;
    TAILQ_REMOVE(&holding->shares->all, share, link);
    free(share);
}

void holding_open(struct holding *holding, struct shares *shares)
{
    *holding = (struct holding){.shares = shares};
    join(holding, "");
}

bool holding_identify(struct holding *holding, const char *secret)
{
    unsigned char sha256[SHA256_BYTES];
    const struct known_secret *known;

    if (holding->share->principal_id[0] || !secret)
        return holding->share->principal_id[0];
    known = place_of(holding->shares, secret, sha256);
    if (!known->principal_id[0] || memcmp(known->sha256, sha256, sizeof sha256) != 0)
        return false;
    leave(holding);
    join(holding, known->principal_id);
    return true;
}

bool holding_is_one_too_many(const struct holding *holding)
{
    const struct share *share = holding->share;

    return share->principal_id[0] && share->holdings > 1 &&
           share->holdings > holding->shares->config->bridge_connections - holding->shares->holdings;
}

bool holding_has_room(const struct holding *holding, size_t bytes)
{
    size_t largest_body = (size_t)holding->shares->config->bridge_body_mb << 20, budget = largest_body + SPARE_BYTES;
    size_t own = holding->share->bytes - holding->bytes, all = holding->shares->bytes - holding->bytes;

    if (bytes <= SMALL_BYTES || bytes <= holding->bytes || own + bytes <= ASSURED_BYTES)
        return true;
    if (!holding->share->principal_id[0])
        return false;
    /* A principal's first large one has room even beside another's largest body, which may take an hour to come. */
    if (own <= ASSURED_BYTES)
        return all + bytes <= MAX(budget, 2 * largest_body) || all <= budget / NEARLY_EMPTY;
    return own + bytes + all + bytes <= budget;
}

static void stop_waiting(struct holding *holding)
{
    if (holding->done)
        TAILQ_REMOVE(&holding->shares->waiting, holding, link);
    holding->done = NULL;
}

static void end_wait(struct holding *holding, bool has_room)
{
    void (*done)(void *, bool) = holding->done;

    stop_waiting(holding);
    if (has_room)
        holding_set(holding, holding->wanted_bytes);
    done(holding->owner, has_room);
}

static void on_timer(uv_timer_t *timer)
{
    struct shares *shares = timer->data;

    for (struct holding *holding = TAILQ_FIRST(&shares->waiting), *next; holding; holding = next) {
        bool has_room = holding->until_ms > 0 && holding_has_room(holding, holding->wanted_bytes);

        next = TAILQ_NEXT(holding, link);
        if (has_room || holding->until_ms <= clock_ms())
            end_wait(holding, has_room);
    }
    if (TAILQ_EMPTY(&shares->waiting))
        uv_timer_stop(timer);
}

void holding_set(struct holding *holding, size_t bytes)
{
    struct shares *shares = holding->shares;

    if (bytes + SMALL_BYTES < holding->bytes && !TAILQ_EMPTY(&shares->waiting))
        uv_timer_start(&shares->timer, on_timer, 0, CHECK_MS);
    shares->bytes += bytes - holding->bytes;
    holding->share->bytes += bytes - holding->bytes;
    holding->bytes = bytes;
}

void holding_wait(struct holding *holding, size_t bytes, void (*done)(void *owner, bool has_room), void *owner)
{
    holding->wanted_bytes = bytes;
    holding->until_ms = clock_ms() + LONGEST_WAIT_MS;
    holding->done = done;
    holding->owner = owner;
    TAILQ_INSERT_TAIL(&holding->shares->waiting, holding, link);
    uv_timer_start(&holding->shares->timer, on_timer, 0, CHECK_MS);
}

void holding_give_up(struct holding *holding)
{
    holding->until_ms = 0;
}

void holding_close(struct holding *holding)
{
    stop_waiting(holding);
    holding_set(holding, 0);
    leave(holding);
}

void holding_release(struct holding *holding)
{
    holding_close(holding);
    holding_open(holding, holding->shares);
}

struct shares *shares_open(uv_loop_t *loop, const struct config *config)
{
    struct shares *shares = mem_zeroed(sizeof *shares);

    shares->config = config;
    TAILQ_INIT(&shares->all);
    TAILQ_INIT(&shares->waiting);
    uv_timer_init(loop, &shares->timer);
    shares->timer.data = shares;
    return shares;
}

void shares_end_waits(struct shares *shares)
{
    struct holding *holding;

    while ((holding = TAILQ_FIRST(&shares->waiting)) && holding->done)
        end_wait(holding, false);
}

static void free_shares(uv_handle_t *handle)
{
    free(handle->data);
}

void shares_close(struct shares *shares)
{
    uv_close((uv_handle_t *)&shares->timer, free_shares);
}
