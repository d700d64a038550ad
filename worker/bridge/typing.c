#include "bridge/typing.h"

#include "bridge/envelope.h"
#include "common/text.h"

#include <stdlib.h>
#include <string.h>

#define MOST_WAITING 8
#define FIRST_FAILING_STATUS 400

struct typing {
    struct db_pool_call call; /* first, since it is the owner of its own reply */
    struct db_pool *pool;
    struct holding holding; /* in its principal's share only while messages wait */
    char *secret, *envelope_text;
    struct strings waiting; /* the first is with the database */
    typing_answered *answered;
    void *owner; /* NULL once it has been closed */
};

bool typing_is_input(struct span message)
{
    AUTO_FREE char *text = text_is_valid(message) ? span_string(message) : NULL;
    struct error ignored;
    AUTO_JSON *parsed = text ? json_parse(text, &ignored) : NULL;
    struct span type = span_of(json_string(parsed, "type"));

    /* What was meant as input and is malformed goes to the database too, which says what is wrong with it. */
    if (!parsed)
        return span_starts(message, "{");
    return span_is(type, "input") || span_is(type, "end_input") || json_get(parsed, "text") ||
           json_get(parsed, "base64");
}

static void count_bytes(struct typing *typing)
{
    size_t bytes = 0;

    for (size_t i = 0; i < typing->waiting.count; i++)
        bytes += strlen(typing->waiting.items[i]);
    holding_set(&typing->holding, bytes);
}

static void advance(struct typing *typing)
{
    holding_release(&typing->holding);
    if (typing->waiting.count > 0) {
        holding_identify(&typing->holding, typing->secret);
        count_bytes(typing);
        typing->call.body = span_of(typing->waiting.items[0]);
        db_pool_send(typing->pool, &typing->call);
    } else if (!typing->owner) {
        strings_free(&typing->waiting);
        holding_close(&typing->holding);
        free(typing->secret);
        free(typing->envelope_text);
        free(typing);
    }
}

/* The body of an error is {"error": ...}, on one line. */
static char *refusal_of(const PGresult *rows)
{
    struct span body =
        rows ? db_value(rows, 0, SERVE_BODY)
             : span_of("{\"error\": {\"code\": \"unavailable\", \"reason_code\": \"database_unavailable\", "
                       "\"message\": \"the database is not answering; some input may have been dropped\"}}");

    if (rows && db_integer(rows, 0, SERVE_STATUS) < FIRST_FAILING_STATUS)
        return NULL;
    return mem_printf("{\"type\": \"input_refused\", %.*s", (int)body.length - 1, body.data + 1);
}

/* After a message that may not have arrived, those that wait are dropped, so that the program reads no input with a
 * gap. */
static void on_reply(void *owner, const PGresult *rows, const struct error *err)
{
    struct typing *typing = owner;
    AUTO_FREE char *refusal = refusal_of(rows);
    bool is_heard = typing->owner != NULL;

    free(typing->waiting.items[0]);
    memmove(typing->waiting.items, typing->waiting.items + 1, typing->waiting.count-- * sizeof *typing->waiting.items);
    if (err)
        strings_free(&typing->waiting);
    advance(typing);
    if (is_heard)
        typing->answered(typing->owner, span_of(refusal));
}

struct typing *typing_open(struct db_pool *pool, struct shares *shares, const char *run_id, const char *secret,
                           typing_answered *answered, void *owner)
{
    AUTO_FREE char *path = mem_printf("/v1/runs/%s/input", run_id);
    AUTO_JSON *envelope = envelope_new("POST", path, "");
    struct typing *typing = mem_zeroed(sizeof *typing);

    cJSON_AddStringToObject(envelope, "secret", secret);
    *typing =
        (struct typing){.pool = pool, .envelope_text = json_print(envelope), .answered = answered, .owner = owner};
    typing->secret = mem_string(secret);
    holding_open(&typing->holding, shares);
    typing->call = (struct db_pool_call){
        .holding = &typing->holding, .envelope_text = span_of(typing->envelope_text), .reply = on_reply};
    return typing;
}

void typing_add(struct typing *typing, struct span message)
{
    strings_adopt(&typing->waiting, span_string(message));
    (typing->waiting.count == 1 ? advance : count_bytes)(typing);
}

bool typing_is_full(const struct typing *typing)
{
    return typing && typing->waiting.count > 0 &&
           (typing->waiting.count >= MOST_WAITING ||
            !holding_has_room(&typing->holding, typing->holding.bytes + TYPING_MESSAGE_MAX_BYTES));
}

void typing_close(struct typing *typing)
{
    if (!typing)
        return;
    typing->owner = NULL;
    if (typing->waiting.count == 0)
        advance(typing);
}
