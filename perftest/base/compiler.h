/* Short names for the compiler extensions that gcc and clang share. */
#ifndef PERFTEST_BASE_COMPILER_H
#define PERFTEST_BASE_COMPILER_H

#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define FLATTEN __attribute__((flatten))
#define EXPORTED __attribute__((visibility("default")))
#define COLD __attribute__((cold, noinline))
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)

static inline void cpu_relax(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

/* A macro's value as a string literal. */
#define TEXT_OF(macro) TEXT_OF_TOKENS(macro)
#define TEXT_OF_TOKENS(tokens) #tokens

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* An empty array may be NULL, to which C allows no offset, not even 0. */
/* NOLINTBEGIN(bugprone-macro-parentheses): a declaration cannot have them. */
#define FOR_EACH(type, item, items, count) \
    for (type *item = (items); (count) > 0 && item < (items) + (count); item++)
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
