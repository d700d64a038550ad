// Wraps main in test mode. There is a verdict only if main returns: a program that calls exit gets none.
#include <cstdio>
#ifdef WITH_GOOGLETEST
#include <gtest/gtest.h>
#endif

extern "C" {
long runmoat_assertions_held;

int __real_main(int count, char **arguments, char **environment);

int __wrap_main(int count, char **arguments, char **environment)
{
    const int code = __real_main(count, arguments, environment);
#ifdef WITH_GOOGLETEST
    // Before the tests have run, each of them counts as successful.
    const testing::UnitTest *tests = testing::UnitTest::GetInstance();
    const long passed = tests->start_timestamp() ? tests->successful_test_count() : 0;
    const long failed = tests->failed_test_count();
#else
    const long passed = runmoat_assertions_held, failed = 0;
#endif

    if (std::FILE *report = std::fopen("/build/report", "w")) {
        std::fprintf(report, "passed=%ld failed=%ld", passed, failed);
        std::fclose(report);
    }
    return code;
}
}
