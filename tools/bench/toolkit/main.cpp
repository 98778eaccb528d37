// Arenas, pools and ownership pointers against glibc and libstdc++. An argument picks the contests
// whose titles contain it.
#include "contest.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <thread>
#include <vector>

namespace {

constexpr size_t ROUNDS = 21;

const char *wanted = "";

double nanoseconds_for(void (*run)()) {
    auto start = std::chrono::steady_clock::now();
    run();
    return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start)
        .count();
}

double median(std::array<double, ROUNDS> times) {
    std::sort(times.begin(), times.end());
    return times[ROUNDS / 2];
}

} // namespace

void contest(const char *title, size_t operations, std::initializer_list<contestant> contestants) {
    if (!strstr(title, wanted)) {
        return;
    }
    const contestant *each = contestants.begin();
    std::vector<std::array<double, ROUNDS>> times(contestants.size());
    for (size_t round = 0; round < ROUNDS; round++) {
        for (size_t index = 0; index < times.size(); index++) {
            times[index][round] = nanoseconds_for(each[index].run) / double(operations);
        }
    }
    printf("%s\n  %-34s %6.2f ns\n", title, each->name, median(times[0]));
    for (size_t index = 1; index < times.size(); index++) {
        double speedup = median(times[index]) / median(times[0]);
        printf("  %-34s %6.2f ns %6.2fx", each[index].name, median(times[index]), speedup);
        if (each[index].target > 0) {
            printf("  target %gx: %s", each[index].target,
                   speedup >= each[index].target ? "met" : "missed");
        }
        putchar('\n');
    }
}

int main(int count, char **arguments) {
    wanted = count > 1 ? arguments[1] : wanted;
    // Until a process has had a second thread, neither Binned nor libstdc++ counts atomically.
    std::thread([] {}).join();
    printf("Medians of %zu rounds, for each operation. Above 1x, Binned is faster.\n", ROUNDS);
    contest_arenas();
    contest_pools();
    contest_owners();
}
