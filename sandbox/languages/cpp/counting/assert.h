/* In test mode this stands before the real header, and counts the assertions that hold. NDEBUG does not stop them. */
#pragma GCC system_header
#undef NDEBUG
#include_next <assert.h>

extern "C" long runmoat_assertions_held;

#undef assert
#define assert(...)                                                                                                    \
    (static_cast<bool>(__VA_ARGS__) ? (__builtin_is_constant_evaluated()                                               \
                                           ? void(0)                                                                   \
                                           : void(__atomic_add_fetch(&runmoat_assertions_held, 1, __ATOMIC_RELAXED)))  \
                                    : __assert_fail(#__VA_ARGS__, __FILE__, __LINE__, __PRETTY_FUNCTION__))
