#include "audit/story.h"

void story_add(struct story *story, const struct event *event)
{
    struct error ignored;

    if (story->length == 0 && span_starts(event->kind, "run.")) {
        story->is_run = true;
        story->refused = span_is(event->kind, "run.refused");
        story->asked = json_parse(event->body.data ? event->body.data : "", &ignored);
    }
    if (story->length == 0)
        buf_add(&story->actor, event->actor);
    if (span_is(event->kind, "attempt.lost")) {
        story->lost = story->lost ? story->lost : cJSON_CreateArray();
        cJSON_AddItemToArray(story->lost, json_parse(event->body.data ? event->body.data : "", &ignored));
    }
    /* A run has one result. Whoever can append a second cannot make it count. */
    if (span_is(event->kind, "execution.finished") && !story->finished) {
        story->finished = json_parse(event->body.data ? event->body.data : "", &ignored);
        story->finished_number = event->number;
    }
    story->started = story->started || span_is(event->kind, "execution.started");
    story->erased = story->erased || span_is(event->kind, "run.erased");
    story->length = event->number > 0 ? event->number : story->length + 1;
}

void story_free(struct story *story)
{
    buf_free(&story->id);
    buf_free(&story->actor);
    json_release(&story->asked);
    json_release(&story->lost);
    json_release(&story->finished);
}

const char *story_digest(const cJSON *body, const char *name)
{
    return json_string(json_get(body, "digests"), name);
}

bool story_is_by(const struct story *story, struct span principal_id)
{
    char actor[sizeof "principal:" + UUID_SIZE] = "principal:";

    if (principal_id.length != UUID_BYTES)
        return !span_starts(buf_span(&story->actor), actor);
    crypto_format_uuid(principal_id.data, actor + sizeof "principal:" - 1);
    return span_is(buf_span(&story->actor), actor);
}
