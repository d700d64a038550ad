#include "verifier/story.h"

#include <stdlib.h>

static cJSON *body_of(const struct event *event)
{
    struct error ignored;

    return json_parse(event->body.data ? event->body.data : "", &ignored);
}

static void add_episode(struct story *story, cJSON *asked, int64_t number)
{
    story->episodes = mem_checked(reallocarray(story->episodes, story->episode_count + 1, sizeof *story->episodes));
    story->episodes[story->episode_count++] = (struct episode){.asked = asked, .asked_number = number};
}

/* The one that a body names. */
static struct episode *find_episode(const struct story *story, const cJSON *body)
{
    struct span id = span_of(json_string(body, "execution"));

    for (size_t i = story->episode_count; id.data && i-- > 0;)
        if (span_equal(id, span_of(json_string(story->episodes[i].asked, "execution"))))
            return &story->episodes[i];
    return NULL;
}

static void begin(struct story *story, const struct event *event)
{
    buf_add(&story->actor, event->actor);
    if (!span_starts(event->kind, "run."))
        return;
    story->is_run = true;
    story->refused = span_is(event->kind, "run.refused");
    story->opened = span_is(event->kind, "run.opened");
    story->asked = body_of(event);
    if (!story->refused && !story->opened)
        add_episode(story, story->asked, 1);
    if (story->opened && json_string(story->asked, "task"))
        strings_add(&story->steps, json_string(story->asked, "task"));
}

static void add_step(struct story *story, const struct event *event)
{
    AUTO_JSON *body = body_of(event);

    strings_add(&story->steps, json_string(body, "digest") ? json_string(body, "digest") : "");
}

/* An execution has one result. Whoever can append a second cannot make it count. */
static void end_attempt(struct story *story, const struct event *event, bool lost)
{
    cJSON *body = body_of(event);
    struct episode *episode = find_episode(story, body);

    if (!episode || episode->finished) {
        cJSON_Delete(body);
    } else if (lost) {
        episode->lost = episode->lost ? episode->lost : cJSON_CreateArray();
        cJSON_AddItemToArray(episode->lost, body);
    } else {
        episode->finished = body;
        episode->finished_number = event->number;
    }
}

void story_add(struct story *story, const struct event *event)
{
    bool is_open = story->opened && !story->closed;

    if (story->length == 0)
        begin(story, event);
    else if (span_is(event->kind, "execution.finished") || span_is(event->kind, "attempt.lost"))
        end_attempt(story, event, span_is(event->kind, "attempt.lost"));
    else if (is_open && span_is(event->kind, "execution.submitted"))
        add_episode(story, body_of(event), event->number);
    else if (is_open && span_is(event->kind, "step.finished"))
        add_step(story, event);
    else if (is_open && span_is(event->kind, "run.finished"))
        story->closed = body_of(event);
    story->erased = story->erased || span_is(event->kind, "run.erased");
    story->length = event->number > 0 ? event->number : story->length + 1;
}

void story_free(struct story *story)
{
    for (size_t i = 0; i < story->episode_count; i++) {
        if (story->opened)
            cJSON_Delete(story->episodes[i].asked);
        cJSON_Delete(story->episodes[i].lost);
        cJSON_Delete(story->episodes[i].finished);
    }
    free(story->episodes);
    strings_free(&story->steps);
    buf_free(&story->id);
    buf_free(&story->actor);
    json_release(&story->asked);
    json_release(&story->closed);
}

const struct episode *story_result(const struct story *story)
{
    static const struct episode none;
    const struct episode *episode = story->opened ? find_episode(story, story->closed) : story->episodes;

    return episode ? episode : &none;
}

const cJSON *story_ending(const struct story *story)
{
    return story->refused ? story->asked : story->opened ? story->closed : story_result(story)->finished;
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
