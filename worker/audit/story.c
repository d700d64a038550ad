#include "audit/story.h"

void story_add(struct story *story, const struct event *event)
{
    struct error ignored;

    if (story->length == 0 && span_starts(event->kind, "run.")) {
        story->is_run = true;
        story->refused = span_is(event->kind, "run.refused");
        story->asked = json_parse(event->body.data ? event->body.data : "", &ignored);
        buf_add(&story->actor, event->actor);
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
    json_release(&story->finished);
}

const char *story_digest(const cJSON *body, const char *name)
{
    return json_string(json_get(body, "digests"), name);
}
