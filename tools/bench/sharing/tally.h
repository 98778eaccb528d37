// Comes before each of the allocator's files, and counts their atomic read-modify-writes, and so
// their locks too. The names are those to which gcc's and clang's <stdatomic.h> expand.
#pragma once

void *tally_add(const volatile void *object);

#define TALLIED(operation, object, ...) \
    operation((__typeof__(object))tally_add(object), __VA_ARGS__)

#define __atomic_fetch_add(...) TALLIED(__atomic_fetch_add, __VA_ARGS__)
#define __atomic_fetch_sub(...) TALLIED(__atomic_fetch_sub, __VA_ARGS__)
#define __atomic_exchange(...) TALLIED(__atomic_exchange, __VA_ARGS__)
#define __atomic_compare_exchange(...) TALLIED(__atomic_compare_exchange, __VA_ARGS__)
#define __c11_atomic_fetch_add(...) TALLIED(__c11_atomic_fetch_add, __VA_ARGS__)
#define __c11_atomic_fetch_sub(...) TALLIED(__c11_atomic_fetch_sub, __VA_ARGS__)
#define __c11_atomic_exchange(...) TALLIED(__c11_atomic_exchange, __VA_ARGS__)
#define __c11_atomic_compare_exchange_weak(...) \
    TALLIED(__c11_atomic_compare_exchange_weak, __VA_ARGS__)
#define __c11_atomic_compare_exchange_strong(...) \
    TALLIED(__c11_atomic_compare_exchange_strong, __VA_ARGS__)
