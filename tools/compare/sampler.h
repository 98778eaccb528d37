// Reads the memory of a program's processes, seldom enough to leave the program undisturbed.
#pragma once

#include "family.h"
#include "gauge.h"
#include "tools/meter/board.h"

struct sampler {
    struct board *board; // set in the run that counts live bytes, which samples nothing else
    struct gauge resident;
    struct gauge heap;
    struct gauge live;
    bool exact;       // count pages: some kernels keep only rough sums for each process
    double due;       // when to sample next, in seconds since the program started
    double cpu_start; // this thread's CPU time when it started
    char unmetered[PROCESS_NAME_SIZE]; // a process that ran without the meter; or empty
};

void sampler_start(struct sampler *sampler);
void sampler_sample(struct sampler *sampler, struct family *family, double seconds);
// `mark` is the most that the kernel saw resident in any one process that has ended.
void sampler_finish(struct sampler *sampler, double mark);
void sampler_free(struct sampler *sampler);
