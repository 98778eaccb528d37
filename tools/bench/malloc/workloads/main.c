// Runs one workload on whichever allocator the process has.
#include "workload.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char **argv) {
    if (argc < 2 || strcmp(argv[1], "--help") == 0) {
        printf("Usage: %s NAME [--varied] [--load] [KEY=VALUE...]\n\n", argv[0]);
        workloads_list(PRESET_VARIED);
        return argc < 2 ? EXIT_FAILURE : EXIT_SUCCESS;
    }
    const struct workload *workload = workload_find(argv[1]);
    if (!workload) {
        errx(EXIT_FAILURE, "no workload is called '%s'; --help lists them", argv[1]);
    }
    enum preset preset = PRESET_STANDARD;
    const char **settings = (const char **)argv + 2;
    size_t count = 0;
    void (*run)(const struct params *) = workload->run;
    for (int i = 2; i < argc; i++) {
        if (strcmp(argv[i], "--varied") == 0) {
            preset = PRESET_VARIED;
        } else if (strcmp(argv[i], "--load") == 0 && workload->load) {
            run = workload->load;
        } else {
            settings[count++] = argv[i];
        }
    }
    struct params params = workload_params(workload, preset, settings, count);
    run(&params);
    return EXIT_SUCCESS;
}
