// Wraps main in test mode. There is a verdict only if main returns: a program that calls exit gets none.
// With the argument --must-run=FILE, every test of that file must run, and only its tests count as passed.
// With --self-check, an assertion whose claim names nothing, such as assert(true), does not count.
#include <cstdio>
#include <cstring>
#include <map>
#include <mutex>
#include <string>
#ifdef WITH_GOOGLETEST
#include <filesystem>
#include <fstream>
#include <gtest/gtest.h>
#include <regex.h>
#include <sstream>
#endif

namespace
{
struct Counts {
    long passed, failed;
    std::string rows; // a line for each test: its verdict, milliseconds, name and reason, with tabs between
};

bool checks_itself;

std::string row(const char *verdict, const std::string &milliseconds, const std::string &name, std::string reason)
{
    for (char &letter : reason)
        letter = letter == '\t' || letter == '\n' ? ' ' : letter;
    return std::string("\n") + verdict + "\t" + milliseconds + "\t" + name + "\t" + reason.substr(0, 500);
}

// The claim of each assertion that has held, by its place. It is never destroyed, since assertions may run before main
// and after it.
struct Assertions {
    std::mutex lock;
    std::map<std::pair<const char *, int>, const char *> held;
};

Assertions &assertions()
{
    static Assertions &all = *new Assertions;
    return all;
}

bool names_nothing(const char *claim)
{
    return std::strcmp(claim, "true") == 0 || std::strspn(claim, "0123456789+-*/%<>=!&|(). ") == std::strlen(claim);
}

Counts count_assertions()
{
    const std::lock_guard<std::mutex> guard(assertions().lock);
    Counts counts = {};

    for (const auto &[place, claim] : assertions().held)
        if (!checks_itself || !names_nothing(claim)) {
            counts.passed++;
            counts.rows += row("accepted", "", place.first + (":" + std::to_string(place.second)), "");
        }
    return counts;
}

void write_report(const Counts &counts)
{
    if (std::FILE *report = std::fopen("/build/report", "w")) {
        std::fprintf(report, "passed=%ld failed=%ld%s", counts.passed, counts.failed, counts.rows.c_str());
        std::fclose(report);
    }
}

// Takes our own options out of the arguments, and returns the FILE of --must-run, or null.
const char *take_must_run(int &count, char **arguments)
{
    static const char option[] = "--must-run=";
    const char *file = nullptr;
    int kept = 0;

    for (int i = 0; i < count; i++) {
        if (std::strncmp(arguments[i], option, sizeof option - 1) == 0)
            file = arguments[i] + sizeof option - 1;
        else if (std::strcmp(arguments[i], "--self-check") == 0)
            checks_itself = true;
        else
            arguments[kept++] = arguments[i];
    }
    count = kept;
    arguments[count] = nullptr;
    return file;
}

#ifdef WITH_GOOGLETEST
bool matches(const std::string &text, const char *pattern)
{
    regex_t compiled;

    if (regcomp(&compiled, pattern, REG_EXTENDED | REG_NOSUB) != 0)
        return false;
    const bool found = regexec(&compiled, text.c_str(), 0, nullptr, 0) == 0;
    regfree(&compiled);
    return found;
}

// The compiler may name a header "tests/../header.h".
std::string plain_path(const char *path)
{
    return std::filesystem::path(path).lexically_normal();
}

// A file is the tests' if it is a test source, is under test/ or tests/, or defines a fixture or an environment.
bool belongs_to_tests(const std::string &path)
{
    std::ostringstream text;

    if (matches(path, "(^|/)(tests?/|(tests?([-_.][^/]*)?|[^/]*[-_.]tests?)\\.(cpp|cc|cxx)$)"))
        return true;
    text << std::ifstream("/workspace/" + path).rdbuf();
    return matches(text.str(), "(:|public)\\s*(::)?testing::(Test|Env)\\w*[^:(]*\\{");
}

// A solution that could use GTEST_SKIP would pass by skipping each test that it cannot answer.
// test_file is where the test that was skipped is defined.
long report_skips_by_solution(const testing::TestResult &result, const std::string &test_file)
{
    long count = 0;

    for (int i = 0; i < result.total_part_count(); i++) {
        const testing::TestPartResult &part = result.GetTestPartResult(i);

        if (!part.skipped() || !part.file_name())
            continue;
        if (const std::string file = plain_path(part.file_name()); file != test_file && !belongs_to_tests(file)) {
            std::printf("%s:%d: Failure\nThe solution skipped a test, which only the tests may do.\n", part.file_name(),
                        part.line_number());
            count++;
        }
    }
    return count;
}

std::string row_of(const std::string &name, const testing::TestResult &result)
{
    std::string reason;

    for (int i = 0; i < result.total_part_count() && reason.empty(); i++)
        reason = result.GetTestPartResult(i).passed() ? "" : result.GetTestPartResult(i).summary();
    return row(result.Failed()    ? "wrong_answer"
               : result.Skipped() ? "skipped"
                                  : "accepted",
               std::to_string(result.elapsed_time()), name, reason);
}

Counts count_tests(const char *must_run)
{
    const testing::UnitTest &all = *testing::UnitTest::GetInstance();
    Counts counts = {0, all.failed_test_count() + report_skips_by_solution(all.ad_hoc_test_result(), ""), ""};
    bool has_tests_that_count = false;

    for (int i = 0; i < all.total_test_suite_count(); i++) {
        const testing::TestSuite &suite = *all.GetTestSuite(i);

        for (int j = 0; j < suite.total_test_count(); j++) {
            const testing::TestInfo &test = *suite.GetTestInfo(j);
            const std::string file = plain_path(test.file());
            const std::string name = std::string(suite.name()) + "." + test.name();
            // GoogleTest says of a test that has not run that it passed.
            const bool has_run = test.result()->start_timestamp() != 0;

            if (j == 0)
                counts.failed += report_skips_by_solution(suite.ad_hoc_test_result(), file);
            counts.failed += report_skips_by_solution(*test.result(), file);
            if (has_run)
                counts.rows += row_of(name, *test.result());
            if (must_run && file != plain_path(must_run))
                continue;
            has_tests_that_count = true;
            counts.passed += has_run && test.result()->Passed();
            if (must_run && !has_run && !test.result()->Skipped() && !matches(name, "(^|[./])DISABLED_")) {
                std::printf("%s:%d: Failure\n%s must run, but was left out.\n", test.file(), test.line(), name.c_str());
                counts.failed++;
            }
        }
    }
    // The file that must run may have plain assertions, though another file uses GoogleTest.
    if (must_run && !has_tests_that_count) {
        counts.passed = count_assertions().passed;
        counts.rows += count_assertions().rows;
    }
    return counts;
}
#endif
} // namespace

extern "C" {
int __real_main(int count, char **arguments, char **environment);

void runmoat_note_assertion(const char *file, int line, const char *claim, bool has_held)
{
    std::unique_lock<std::mutex> guard(assertions().lock);

    if (has_held) {
        assertions().held.try_emplace({file, line}, claim);
        return;
    }
    assertions().held.erase({file, line});
    guard.unlock();

    Counts counts = count_assertions();

    counts.failed = 1;
    counts.rows += row("wrong_answer", "", file + (":" + std::to_string(line)), claim);
    write_report(counts);
}

int __wrap_main(int count, char **arguments, char **environment)
{
    const char *const must_run = take_must_run(count, arguments);
    const int code = __real_main(count, arguments, environment);
#ifdef WITH_GOOGLETEST
    const Counts counts = count_tests(must_run);
#else
    const Counts counts = count_assertions();
#endif

    if (must_run && counts.passed == 0 && counts.failed == 0)
        std::fprintf(stderr, "The tests of %s must run, but none has passed.\n", must_run);
    write_report(counts);
    return code == 0 && counts.failed > 0 ? 1 : code;
}
}
