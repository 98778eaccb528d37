// How well the default rate estimates ten sites that each hold a tenth of a 1 GiB heap.
#include "tools/bench/random.h"

#include <binned/profile.h>
#include <err.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define HEAP_BYTES ((size_t)1 << 30)
#define PROFILE BENCH_DIR "/accuracy.heap"
#define ERROR_TARGET 0.15
enum { SITES = 10, HEAPS = 20 };

static const struct {
    size_t least, most;
} sizes[SITES] = {{16, 64},     {48, 48},     {100, 400},     {256, 256},       {1000, 1000},
                  {4096, 4096}, {64, 100000}, {10000, 30000}, {200000, 400000}, {1000000, 4000000}};

static struct {
    uintptr_t address; // to which its call of site_allocate returns
    size_t bytes;      // usable, as the profile counts them
    double estimate;
} sites[SITES];

static void *blocks; // linked through their first words

__attribute__((noinline)) static void site_allocate(size_t site, uint64_t *random) {
    size_t size =
        sizes[site].least + random_below(random, sizes[site].most - sizes[site].least + 1);
    // Garbage in between, as in a real program.
    bnd_free(bnd_malloc(size / 4));
    void **block = bnd_malloc(size);
    if (!block) {
        err(EXIT_FAILURE, "bnd_malloc");
    }
    *block = blocks;
    blocks = block;
    sites[site].bytes += bnd_usable_size(block);
    sites[site].address = (uintptr_t)__builtin_return_address(0);
}

// The sites grow side by side. The assembly keeps the compiler from merging their calls.
static void heap_fill(uint64_t *random) {
    enum { STEPS = 100000 };
    for (size_t step = 1; step <= STEPS; step++) {
#define SITE_GROW(site)                                             \
    while (sites[site].bytes < HEAP_BYTES / SITES * step / STEPS) { \
        site_allocate(site, random);                                \
        __asm__ volatile("" : : "i"(site));                         \
    }
        SITE_GROW(0);
        SITE_GROW(1);
        SITE_GROW(2);
        SITE_GROW(3);
        SITE_GROW(4);
        SITE_GROW(5);
        SITE_GROW(6);
        SITE_GROW(7);
        SITE_GROW(8);
        SITE_GROW(9);
    }
}

// Scales each record as jeprof and pprof do.
static void profile_read(void) {
    FILE *file = bnd_profile_snapshot(PROFILE) ? fopen(PROFILE, "r") : NULL;
    double rate;
    if (!file || fscanf(file, "%*[^@]@ heap_v2/%lf", &rate) != 1) {
        err(EXIT_FAILURE, PROFILE);
    }
    char *line = NULL;
    for (size_t room = 0; getline(&line, &room, file) > 0;) {
        double count, bytes;
        uintptr_t caller;
        if (sscanf(line, "%lf: %lf [0: 0] @ %*x %lx", &count, &bytes, &caller) == 3) {
            for (size_t site = 0; site < SITES; site++) {
                sites[site].estimate +=
                    sites[site].address == caller ? bytes / -expm1(-bytes / count / rate) : 0;
            }
        }
    }
    free(line);
    fclose(file);
}

int main(void) {
    if (!bnd_profile_start(BND_PROFILE_AS_CONFIGURED)) {
        err(EXIT_FAILURE, "cannot profile");
    }
    uint64_t random = 1;
    double sum = 0, squares = 0, worst = 0;
    int within = 0;
    for (int heap = 0; heap < HEAPS; heap++) {
        memset(sites, 0, sizeof sites);
        heap_fill(&random);
        profile_read();
        for (size_t site = 0; site < SITES; site++) {
            double error = sites[site].estimate / (double)sites[site].bytes - 1;
            sum += error;
            squares += error * error;
            worst = fmax(worst, fabs(error));
            within += fabs(error) <= ERROR_TARGET;
        }
        for (void *next; blocks; blocks = next) {
            next = *(void **)blocks;
            bnd_free(blocks);
        }
    }
    const int count = SITES * HEAPS;
    printf("Estimates of sites that hold a tenth of 1 GiB: bias %+.1f%%, deviation %.1f%%, worst "
           "%.1f%%\n%d of %d are within the target of %.0f%%: %s\n",
           100 * sum / count, 100 * sqrt(squares / count), 100 * worst, within, count,
           100 * ERROR_TARGET, within == count ? "met" : "MISSED");
    return EXIT_SUCCESS;
}
