/* In test mode this stands before the real header, and notes each assertion that runs. NDEBUG does not stop them. */
#pragma GCC system_header
#undef NDEBUG
#include_next <assert.h>

extern "C" void runmoat_note_assertion(const char *file, int line, const char *claim, bool has_held);

/* compile.sh defines this as the name of a file, if only that file's assertions count. */
#ifdef RUNMOAT_MUST_RUN
#define RUNMOAT_COUNTS (__builtin_strcmp(__FILE__, RUNMOAT_MUST_RUN) == 0)
#else
#define RUNMOAT_COUNTS 1
#endif

#undef assert
#define assert(...)                                                                                                    \
    (static_cast<bool>(__VA_ARGS__) ? (__builtin_is_constant_evaluated() || !RUNMOAT_COUNTS                            \
                                           ? void(0)                                                                   \
                                           : runmoat_note_assertion(__FILE__, __LINE__, #__VA_ARGS__, true))           \
                                    : (runmoat_note_assertion(__FILE__, __LINE__, #__VA_ARGS__, false),                \
                                       __assert_fail(#__VA_ARGS__, __FILE__, __LINE__, __PRETTY_FUNCTION__)))
