#include "fixtures.h"

#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

char journal[4096];

void journal_add(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(journal + strlen(journal), sizeof journal - strlen(journal), format, arguments);
    va_end(arguments);
}

static void witness_begin(Witness *witness) {
    journal_add("B%d ", witness->base.number);
    if (witness->on_begin) {
        witness->on_begin(witness);
    }
}

static bool witness_is_ready(Witness *witness) {
    return witness->refusals-- <= 0;
}

static void witness_finish(Witness *witness) {
    journal_add("F%d ", witness->base.number);
}

BND_DEFINE(Node);
BND_DEFINE(Leaf);
BND_DEFINE(Bag);
BND_DEFINE(Witness, .begin_destroy = witness_begin, .ready_to_finish = witness_is_ready,
           .finish_destroy = witness_finish);

Witness *witness_new(int number) {
    Witness *witness = bnd_new(Witness);
    witness->base.number = number;
    return witness;
}

size_t instance_count(const bnd_class *cls) {
    size_t count = 0;
    for (size_t position = 0; bnd_next(cls, &position);) {
        count++;
    }
    return count;
}

bnd_gc_stats gc_stats(void) {
    bnd_gc_stats stats;
    bnd_gc_stats_get(&stats);
    return stats;
}

size_t bytes_in_use(void) {
    bnd_stats stats;
    bnd_stats_get(&stats);
    return stats.in_use;
}

Node *list_new(size_t length) {
    Node *head = NULL;
    while (length--) {
        Node *node = bnd_new(Node);
        node->number = (int)length;
        bnd_set(node, next, head);
        head = node;
    }
    return head;
}

void cycle_step_through(bnd_cycle_kind kind, uint32_t microseconds) {
    bnd_cycle_request(kind);
    while (bnd_step(microseconds) != BND_STEP_FINISHED) {
    }
}

void cycle_step_until(bnd_phase phase) {
    bnd_cycle_request(BND_CYCLE_FULL);
    do {
        cr_assert(bnd_step(0) == BND_STEP_WORKING);
    } while (gc_stats().phase != phase);
}

void cycle_step_to_end(void) {
    while (gc_stats().phase != BND_PHASE_IDLE) {
        bnd_step(0);
    }
}

const char *last_words(void (*mistake)(void)) {
    static char words[4096];
    int ends[2];
    cr_assert(pipe(ends) == 0);
    pid_t child = fork();
    if (child == 0) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        dup2(ends[1], STDERR_FILENO);
        mistake();
        _exit(0);
    }
    close(ends[1]);
    int status;
    waitpid(child, &status, 0);
    cr_assert(read(ends[0], words, sizeof words - 1) >= 0);
    cr_assert(WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT, "status %#x: %s", status, words);
    return words;
}

static char report[64 * 1024];
static FILE *stream;

FILE *report_stream(void) {
    if (stream) {
        fclose(stream);
    }
    report[0] = '\0';
    stream = fmemopen(report, sizeof report, "w");
    return stream;
}

const char *report_text(void) {
    return report;
}
