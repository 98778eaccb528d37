#include "sampler.h"

#include "tools/common/support.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

// In seconds. The interval grows with the run, from the first of these to the second.
static const double INTERVAL_SHORTEST = 0.002;
static const double INTERVAL_LONGEST = 0.05;
static const double INTERVAL_SHARE_OF_RUN = 0.02;
// Whatever a sample costs, all of them take no more than this share of one core, after a start.
static const double CPU_SHARE = 0.005;
static const double CPU_ADVANCE = 0.0005;

enum {
    STACK_TOLERANCE = 256, // between the kernel's and the loader's idea of where a stack begins
    UNMETERED_SAMPLES = 8, // a process may take a while to load its libraries
};

void sampler_start(struct sampler *sampler) {
    sampler->due = INTERVAL_SHORTEST;
    sampler->cpu_start = clock_seconds(CLOCK_THREAD_CPUTIME_ID);
}

// Between fork and exec a process shows its parent's memory, and after vfork it has no other. So a
// forked one counts from its second sample, and the program itself only after exec.
static bool member_counts(const struct family *family, const struct member *member) {
    return member->role == ROLE_PROGRAM &&
           (!member->facts.forked || (member->samples > 1 && member->process != family->program));
}

static bool member_shares_pages(const struct family *family, const struct member *member) {
    for (size_t i = 0; i < family->member_count; i++) {
        const struct member *other = &family->members[i];
        if (other->facts.forked && member_counts(family, other) &&
            (other == member || other->facts.parent == member->process)) {
            return true;
        }
    }
    return false;
}

static void reading_add(struct reading *reading, double share, double own, double mark) {
    reading->total += share;
    if (mark > reading->mark) {
        reading->mark = mark;
        reading->own = own;
    }
}

static void resident_sample(struct sampler *sampler, const struct family *family, double seconds) {
    struct reading resident = {0};
    struct reading heap = {0};
    for (size_t i = 0; i < family->member_count; i++) {
        const struct member *member = &family->members[i];
        struct process_memory memory;
        if (!member_counts(family, member) || !process_memory_read(member->process, &memory)) {
            continue;
        }
        if (sampler->exact || member_shares_pages(family, member)) {
            process_memory_apportion(member->process, &memory);
        }
        bool has_parents_code = member->facts.forked && family_find(family, member->facts.parent);
        double share = memory.anonymous + memory.shared + (has_parents_code ? 0 : memory.file);
        reading_add(&resident, share, memory.resident, memory.mark);
        reading_add(&heap, memory.anonymous, memory.resident, memory.mark);
    }
    if (resident.mark > 0) {
        gauge_read(&sampler->resident, seconds, resident);
        gauge_read(&sampler->heap, seconds, heap);
    }
}

// NULL also if the process has since run exec on something that the meter does not reach.
static const struct account *member_account(struct board *board, const struct member *member) {
    const struct account *account = board_find(board, member->process);
    uintptr_t stack = member->facts.stack;
    return account && (!stack || labs((long)(account->stack - stack)) < STACK_TOLERANCE) ? account
                                                                                         : NULL;
}

// Blocks that came with fork count once, for the oldest process that has them.
static double account_share(const struct account *const *accounts, size_t index) {
    const struct account *account = accounts[index];
    for (size_t older = 0; older < index; older++) {
        if (accounts[older]->origin == account->origin) {
            return fmax(0, (double)(account->live - account->inherited));
        }
    }
    return fmax(0, (double)account->live);
}

static void live_sample(struct sampler *sampler, struct family *family, double seconds) {
    const struct account **accounts = array_new(family->member_count, sizeof(void *));
    size_t count = 0;
    bool running = false;
    struct reading live = {0};
    for (size_t i = 0; i < family->member_count; i++) {
        struct member *member = &family->members[i];
        struct process_memory memory;
        if (member->role != ROLE_PROGRAM || !process_memory_read(member->process, &memory)) {
            continue;
        }
        running = true;
        const struct account *account = member_account(sampler->board, member);
        member->unmetered = account || member->facts.forked ? 0 : member->unmetered + 1;
        if (member->unmetered == UNMETERED_SAMPLES) {
            memcpy(sampler->unmetered, member->facts.name, sizeof sampler->unmetered);
        }
        if (account) {
            accounts[count] = account;
            double held = (double)account->live;
            double share = account_share(accounts, count++);
            reading_add(&live, share, account->inherited ? held : share, (double)account->peak);
        }
    }
    free(accounts);
    if (running) {
        gauge_read(&sampler->live, seconds, live);
    }
}

void sampler_sample(struct sampler *sampler, struct family *family, double seconds) {
    family_refresh(family);
    for (size_t i = 0; i < family->member_count; i++) {
        struct member *member = &family->members[i];
        member->samples++;
        if (member->role == ROLE_PROGRAM && (member->facts.forked || sampler->board)) {
            process_facts_read(member->process, &member->facts);
        }
    }
    sampler->due =
        seconds + fmin(fmax(seconds * INTERVAL_SHARE_OF_RUN, INTERVAL_SHORTEST), INTERVAL_LONGEST);
    if (sampler->board) {
        live_sample(sampler, family, seconds);
        return;
    }
    resident_sample(sampler, family, seconds);
    double cpu = clock_seconds(CLOCK_THREAD_CPUTIME_ID) - sampler->cpu_start;
    sampler->due = fmax(sampler->due, (cpu - CPU_ADVANCE) / CPU_SHARE);
}

void sampler_finish(struct sampler *sampler, double mark) {
    if (sampler->board) {
        gauge_raise(&sampler->live, (double)sampler->board->peak);
    } else {
        gauge_raise(&sampler->resident, mark);
        gauge_raise(&sampler->heap, mark);
    }
}

void sampler_free(struct sampler *sampler) {
    free(sampler->resident.series.points);
    free(sampler->heap.series.points);
    free(sampler->live.series.points);
}
