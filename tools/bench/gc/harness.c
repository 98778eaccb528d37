#include "harness.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>

double nanoseconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static int value_compare(const void *left, const void *right) {
    double a = *(const double *)left;
    double b = *(const double *)right;
    return (a > b) - (a < b);
}

double quantile(double *values, size_t count, double share) {
    qsort(values, count, sizeof *values, value_compare);
    size_t index = (size_t)((double)count * share);
    return values[index < count ? index : count - 1];
}

double milliseconds_of(void (*action)(void)) {
    enum { CALLS = 5 };
    double times[CALLS];
    action();
    for (size_t call = 0; call < CALLS; call++) {
        double started = nanoseconds_now();
        action();
        times[call] = (nanoseconds_now() - started) / MEGA;
    }
    return quantile(times, CALLS, 0.5);
}

void require(int condition, const char *failure) {
    if (!condition) {
        fprintf(stderr, "%s\n", failure);
        exit(EXIT_FAILURE);
    }
}

static const struct workload *workload_find(const struct workload *list, const char *name) {
    while (list && list->name && strcmp(list->name, name) != 0) {
        list++;
    }
    return list && list->name ? list : NULL;
}

int workloads_main(int argc, char **argv, const struct workload *first,
                   const struct workload *second) {
    require(argc == 2, "give the name of one workload");
    const struct workload *workload = workload_find(first, argv[1]);
    workload = workload ? workload : workload_find(second, argv[1]);
    require(workload != NULL, "no such workload");
    double cost = workload->run(workload->size);
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("%g %ld\n", cost, usage.ru_maxrss * 1024);
    return EXIT_SUCCESS;
}
