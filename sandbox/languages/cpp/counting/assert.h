/* In test mode this stands before the real header, and counts the assertions that hold. NDEBUG does not stop them. */
#pragma GCC system_header
#undef NDEBUG
#include_next <assert.h>

extern "C" long runmoat_assertions_held;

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
                                           : void(__atomic_add_fetch(&runmoat_assertions_held, 1, __ATOMIC_RELAXED)))  \
                                    : __assert_fail(#__VA_ARGS__, __FILE__, __LINE__, __PRETTY_FUNCTION__))
