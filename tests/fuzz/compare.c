/*
 * Comparing a solution's output, and reading a test runner's report. The input is what was expected, a NUL, and what
 * came. A stricter comparison never accepts what a looser one rejects, and every rejection says why.
 *
 * Links: executor/grading/compare executor/grading/grade executor/grading/cases
 */
#include "executor/grading/compare.h"

#include "executor/grading/grade.h"
#include "support/fuzz.h"

#include <string.h>

static bool accepts(struct comparison how, bool as_values, struct span expected, struct span got)
{
    AUTO_BUF difference = {0};
    bool same = (as_values ? compare_values : compare_output)(&how, expected, got, &difference);

    CHECK(same == (difference.length == 0) && difference.length < 1000);
    return same;
}

static void check_report(struct span text)
{
    struct grade grade = {.check_tests = true};
    struct cases cases = {0};

    buf_add(&grade.report, text);
    grade_list_tests(&grade, &cases);
    CHECK(grade_share_passed(&grade) >= 0 && grade_share_passed(&grade) <= 1);
    CHECK(cases_count(&cases, VERDICT_CHECKER_ERROR) == 0);
    cases_free(&cases);
    grade_free(&grade);
}

/* Keeping only part of a long output changes no verdict. Each space is repeated, so that outputs do get long. */
static void check_keeping(struct span expected, struct span got)
{
    struct grade grade = {.check_output = true};
    AUTO_BUF sentence = {0};
    AUTO_BUF whole = {0};

    buf_add(&grade.expected, expected);
    for (size_t at = 0; at < got.length; at++)
        for (int times = got.data[at] == ' ' || got.data[at] == '\r' ? 70 : 1; times > 0; times--) {
            buf_append(&whole, got.data + at, 1);
            grade_add_printed(&grade, (struct span){got.data + at, 1});
        }
    CHECK(!grade_first_failure(&grade, &sentence) ==
          accepts((struct comparison){0}, false, expected, buf_span(&whole)));
    CHECK(grade.printed.length <= expected.length + 200);
    grade_free(&grade);
}

void fuzz_one(struct span input)
{
    const struct comparison loosest = {BY_TOKENS, true, true, 0.1, 0.1};
    struct span expected = {input.data, strnlen(input.data, input.length)};
    size_t skipped = expected.length + (expected.length < input.length);
    struct span got = {input.data + skipped, input.length - skipped};
    bool by_bytes = accepts((struct comparison){.spacing = BY_BYTES}, false, expected, got);
    bool by_lines = accepts((struct comparison){.spacing = BY_LINES}, false, expected, got);
    bool by_tokens = accepts((struct comparison){.spacing = BY_TOKENS}, false, expected, got);

    CHECK(by_bytes == span_equal(expected, got) && by_bytes <= by_lines && by_lines <= by_tokens);
    CHECK(by_tokens <= accepts(loosest, false, expected, got));
    CHECK(by_bytes <= accepts((struct comparison){0}, true, expected, got));
    CHECK(accepts((struct comparison){0}, true, expected, got) <= accepts(loosest, true, expected, got));
    check_keeping(expected, got);
    check_report(got);
}

void fuzz_seeds(void)
{
    static const char *const pairs[][2] = {
        {"a\nb", "a   \r\nb \n   \n"},
        {"1 2.5\nYes\n", "1  2.51 \r\nyes"},
        {"{\"a\": [1.0, \"x\\\"\"], \"bb\": 10}", "{\"a\": [1, \"x\\\"\"], \"bb\": 1e1}"},
        {"", "passed=1 failed=1\naccepted\t3\ta\t\nwrong_answer\t\tb\twhy"}};
    AUTO_BUF seed = {0};

    for (size_t i = 0; i < COUNT(pairs); i++) {
        buf_append(&seed, pairs[i][0], strlen(pairs[i][0]) + 1);
        buf_add(&seed, span_of(pairs[i][1]));
        fuzz_seed(&seed);
    }
}
