#include "executor/grade.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static struct span trim_right(struct span text)
{
    while (text.length > 0 && isspace((unsigned char)text.data[text.length - 1]))
        text.length--;
    return text;
}

/* White space at the end of a line, or of the whole, does not count. */
static bool same_output(struct span a, struct span b)
{
    struct span line_a, line_b;

    a = trim_right(a);
    b = trim_right(b);
    while (span_next_line(&a, &line_a))
        if (!span_next_line(&b, &line_b) || !span_equal(trim_right(line_a), trim_right(line_b)))
            return false;
    return b.length == 0;
}

static long count_after(const char *report, const char *key)
{
    const char *found = strstr(report, key);

    return found && isdigit((unsigned char)found[strlen(key)]) ? strtol(found + strlen(key), NULL, 10) : -1;
}

bool grade_applies(const struct grade *grade)
{
    return grade->check_output || grade->check_tests;
}

struct failed_check grade_first_failure(const struct grade *grade)
{
    long passed = count_after(buf_span(&grade->report).data, "passed=");
    long failed = count_after(buf_span(&grade->report).data, "failed=");

    if (grade->check_tests && (passed < 0 || failed < 0))
        return (struct failed_check){"tests_unfinished", "The tests did not run to their end."};
    if (grade->check_tests && failed > 0)
        return (struct failed_check){"test_failed", "A test failed."};
    if (grade->check_tests && passed == 0)
        return (struct failed_check){"no_tests", "No test ran."};
    if (grade->check_output && !same_output(buf_span(&grade->expected), buf_span(&grade->printed)))
        return (struct failed_check){"wrong_output", "The output differs from expected_stdout."};
    return (struct failed_check){0};
}

void grade_free(struct grade *grade)
{
    buf_free(&grade->expected);
    buf_free(&grade->printed);
    buf_free(&grade->report);
}
