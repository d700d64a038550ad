// Wraps main in test mode. There is a verdict only if main returns: a program that calls exit gets none.
#include <cstdio>
#ifdef WITH_GOOGLETEST
#include <fstream>
#include <gtest/gtest.h>
#include <regex.h>
#include <sstream>
#include <string>
#endif

namespace
{
struct Counts {
    long passed, failed;
};

#ifdef WITH_GOOGLETEST
bool matches(const std::string &text, const char *pattern)
{
    regex_t compiled;

    if (regcomp(&compiled, pattern, REG_EXTENDED | REG_ICASE | REG_NOSUB) != 0)
        return false;
    const bool found = regexec(&compiled, text.c_str(), 0, nullptr, 0) == 0;
    regfree(&compiled);
    return found;
}

// A file is the tests' if its name says so, or it defines a test, a fixture or an environment.
bool belongs_to_tests(const std::string &path)
{
    std::ostringstream text;

    if (matches(path, "(^|[^a-z])(test|helper|fixture|support)"))
        return true;
    text << std::ifstream("/workspace/" + path).rdbuf();
    return matches(text.str(),
                   "\\b(TYPED_)?TEST(_[FP])?\\s*\\(\\s*\\w+\\s*,|(:|public)\\s*(::)?testing::(Test|Env)\\w*[^:(]*\\{");
}

// A solution that could use GTEST_SKIP would pass by skipping each test that it cannot answer.
long report_skips_by_solution(const testing::TestResult &result)
{
    long count = 0;

    for (int i = 0; i < result.total_part_count(); i++) {
        const testing::TestPartResult &part = result.GetTestPartResult(i);

        if (part.skipped() && part.file_name() && !belongs_to_tests(part.file_name())) {
            std::printf("%s:%d: Failure\nThe solution skipped a test, which only the tests may do.\n", part.file_name(),
                        part.line_number());
            count++;
        }
    }
    return count;
}

Counts count_tests()
{
    const testing::UnitTest &all = *testing::UnitTest::GetInstance();
    Counts counts = {0, all.failed_test_count() + report_skips_by_solution(all.ad_hoc_test_result())};

    for (int i = 0; i < all.total_test_suite_count(); i++) {
        const testing::TestSuite &suite = *all.GetTestSuite(i);

        counts.failed += report_skips_by_solution(suite.ad_hoc_test_result());
        for (int j = 0; j < suite.total_test_count(); j++) {
            const testing::TestResult &result = *suite.GetTestInfo(j)->result();

            // GoogleTest says of a test that has not run that it passed.
            counts.passed += result.start_timestamp() != 0 && result.Passed();
            counts.failed += report_skips_by_solution(result);
        }
    }
    return counts;
}
#endif
} // namespace

extern "C" {
long runmoat_assertions_held;

int __real_main(int count, char **arguments, char **environment);

int __wrap_main(int count, char **arguments, char **environment)
{
    const int code = __real_main(count, arguments, environment);
#ifdef WITH_GOOGLETEST
    const Counts counts = count_tests();
#else
    const Counts counts = {runmoat_assertions_held, 0};
#endif

    if (std::FILE *report = std::fopen("/build/report", "w")) {
        std::fprintf(report, "passed=%ld failed=%ld", counts.passed, counts.failed);
        std::fclose(report);
    }
    return code == 0 && counts.failed > 0 ? 1 : code;
}
}
