// Preprocessor tools that the other headers share. All of it is private.
#ifndef BND_MACROS_H
#define BND_MACROS_H

#define BND_PRIVATE_JOIN(a, b) BND_PRIVATE_JOIN_NOW(a, b)
#define BND_PRIVATE_JOIN_NOW(a, b) a##b
#define BND_PRIVATE_QUOTE(text) BND_PRIVATE_QUOTE_NOW(text)
#define BND_PRIVATE_QUOTE_NOW(text) #text
#define BND_PRIVATE_SITE __FILE__ ":" BND_PRIVATE_QUOTE(__LINE__)
#define BND_PRIVATE_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define BND_PRIVATE_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
// For fast paths whose arguments are mostly constants, which only inlining can fold.
#define BND_PRIVATE_INLINE static inline __attribute__((always_inline, unused))
// A name for a macro's own variable, which nested uses of the macro do not shadow.
#define BND_PRIVATE_FRESH BND_PRIVATE_JOIN(bnd_local, __COUNTER__)

#ifdef __cplusplus
#define BND_PRIVATE_AUTO auto
#else
#define BND_PRIVATE_AUTO __auto_type
#endif

#endif
