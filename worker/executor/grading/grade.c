#include "executor/grading/grade.h"

#include "executor/grading/compare.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* Of output that goes on past what was expected, enough is kept to quote in the reason. */
#define QUOTED_BYTES 128

#define MOST_TESTS 10000

/* Reads a count from the report's first line. -1 if it has none. */
static long count_after(const struct grade *grade, const char *key)
{
    const char *report = buf_span(&grade->report).data, *found = strstr(report, key);

    if (!found || found > strchrnul(report, '\n') || !isdigit((unsigned char)found[strlen(key)]))
        return -1;
    return strtol(found + strlen(key), NULL, 10);
}

/*
 * White space at the end of a line or of the whole does not count, so the first is dropped, and so is any past the most
 * that is kept. Anything else past that makes the output longer than what is expected, whatever follows.
 */
static void add_trimmed(struct grade *grade, struct span bytes, size_t most)
{
    struct buf *kept = &grade->printed;

    for (const char *at = bytes.data; at < bytes.data + bytes.length && !grade->is_too_long; at++) {
        while (*at == '\n' && kept->length > 0 && kept->data[kept->length - 1] != '\n' &&
               isspace((unsigned char)kept->data[kept->length - 1]))
            kept->length--;
        grade->is_too_long = kept->length >= most && !isspace((unsigned char)*at);
        if (kept->length < most || grade->is_too_long)
            buf_append(kept, at, 1);
    }
}

void grade_add_printed(struct grade *grade, struct span bytes)
{
    size_t most = grade->expected.length + QUOTED_BYTES;
    AUTO_BUF untrimmed = {0};

    if (!grade->is_trimmed && grade->printed.length + bytes.length <= most) {
        buf_add(&grade->printed, bytes);
        return;
    }
    if (!grade->is_trimmed)
        untrimmed = buf_take(&grade->printed);
    grade->is_trimmed = true;
    add_trimmed(grade, buf_span(&untrimmed), most);
    add_trimmed(grade, bytes, most);
}

bool grade_applies(const struct grade *grade)
{
    return grade->check_output || grade->check_tests;
}

static const char *fail(const char *code, const char *text, struct buf *sentence)
{
    buf_printf(sentence, "%s", text);
    return code;
}

const char *grade_first_failure(const struct grade *grade, struct buf *sentence)
{
    long passed = count_after(grade, "passed="), failed = count_after(grade, "failed=");
    AUTO_BUF difference = {0};

    if (grade->check_tests && (passed < 0 || failed < 0))
        return fail("tests_unfinished", "The tests did not run to their end.", sentence);
    if (grade->check_tests && failed > 0)
        return fail("test_failed", "A test failed.", sentence);
    if (grade->check_tests && passed == 0)
        return fail("no_tests", "No test ran.", sentence);
    if (!grade->check_output ||
        compare_output(&(struct comparison){0}, buf_span(&grade->expected), buf_span(&grade->printed), &difference))
        return NULL;
    fail(NULL, "The output differs from expected_stdout. ", sentence);
    buf_add(sentence, buf_span(&difference));
    return "wrong_output";
}

double grade_share_passed(const struct grade *grade)
{
    double passed = (double)count_after(grade, "passed="), failed = (double)count_after(grade, "failed=");

    return passed > 0 && failed >= 0 ? passed / (passed + failed) : 0;
}

static struct span take_column(struct span *line)
{
    const char *tab = memchr(line->data, '\t', line->length);
    struct span column = {line->data, tab ? (size_t)(tab - line->data) : line->length};
    size_t taken = column.length + (tab != NULL);

    *line = (struct span){line->data + taken, line->length - taken};
    return column;
}

void grade_list_tests(const struct grade *grade, struct cases *cases)
{
    struct span rest = buf_span(&grade->report), line;

    while (grade->check_tests && cases->count < MOST_TESTS && span_next_line(&rest, &line)) {
        struct case_result result = CASE_NOT_RUN;
        struct span time;

        result.verdict = verdict_named(take_column(&line));
        if (result.verdict != VERDICT_ACCEPTED && result.verdict != VERDICT_WRONG_ANSWER &&
            result.verdict != VERDICT_FAILED && result.verdict != VERDICT_SKIPPED)
            continue;
        time = take_column(&line);
        if (time.length > 0 && time.length < 10 && strspn(time.data, "0123456789") == time.length)
            result.wall_ms = strtol(time.data, NULL, 10);
        buf_add(&result.name, take_column(&line));
        buf_add(&result.reason, line);
        result.is_sample = true; /* nothing of a test that ran inside the sandbox is hidden */
        cases_add(cases, &result);
    }
}

void grade_free(struct grade *grade)
{
    buf_free(&grade->expected);
    buf_free(&grade->printed);
    buf_free(&grade->report);
}
