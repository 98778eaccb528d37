// A contest times one workload on Binned and on its rivals, in turns within one process.
#pragma once

#include <cstddef>
#include <initializer_list>

struct contestant {
    const char *name;
    void (*run)();
    double target; // how many times faster than this rival Binned should be; 0 if none is set
};

// `operations` is how many one run makes. Binned comes first.
void contest(const char *title, size_t operations, std::initializer_list<contestant> contestants);

void contest_arenas();
void contest_pools();
void contest_owners();

// The compiler must produce the value, and assume that any memory it can reach is read and written.
template <class Value> inline void use(Value value) {
    asm volatile("" : : "r"(value) : "memory");
}
