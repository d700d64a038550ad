#include "verifier/steps_check.h"

#include <string.h>

static const char *const fields[] = {"number",  "kind",     "outcome", "model",     "prompt",        "reply",
                                     "program", "feedback", "note",    "execution", "prompt_tokens", "reply_tokens"};

#define FIRST_FIELD 1

/* The run's id, the fields above, and the number again to sort by. The task itself is hashed as step 0. */
static const char STEPS[] =
    "select run_id, number::text, kind, outcome, model, prompt, reply, program::text, feedback, note, execution::text,"
    "       prompt_tokens::text, reply_tokens::text, number as place"
    "  from runmoat_private.steps where outcome is not null"
    " union all select run_id, '0', 'task', null, null, task, null, options::text, null, null, null, null, null, 0"
    "  from runmoat_private.tasks order by run_id, place";

int steps_open(struct rows *steps, const struct snapshot *snapshot, struct error *err)
{
    return rows_open(steps, snapshot, STEPS, err);
}

int steps_check(struct rows *steps, const struct history *history, struct span salt, struct hasher *hasher,
                struct error *err)
{
    size_t expected = history->erased ? 0 : history->steps.count, seen = 0;
    bool good = true;

    if (rows_skip_to(steps, buf_span(&history->id), err) < 0)
        return -1;
    for (; rows_are_at(steps, buf_span(&history->id)); seen++) {
        char digest[SHA256_HEX_SIZE];

        hasher_begin(hasher, salt);
        for (size_t i = 0; i < COUNT(fields); i++)
            digest_field(hasher, fields[i], rows_value(steps, FIRST_FIELD + (int)i));
        hasher_finish_hex(hasher, digest);
        good = good && seen < expected && strcmp(digest, history->steps.items[seen]) == 0;
        if (rows_next(steps, err) < 0)
            return -1;
    }
    return good && seen == expected;
}
