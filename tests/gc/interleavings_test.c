// Forks, exits and reports that come at the worst moment for another thread.
#include "tests/objects/fixtures.h"

#include <binned/profile.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/wait.h>
#include <unistd.h>

// Long enough for the other thread to get as far as it can.
enum { HEAD_START_US = 30000 };

static sem_t cue;

static void cue_setup(void) {
    sem_init(&cue, 0, 0);
}

TestSuite(interleaving, .init = cue_setup, .timeout = 60);

static void cue_and_dawdle(void) {
    sem_post(&cue);
    usleep(HEAD_START_US);
}

static pthread_t thread_start(void *(*run)(void *), void *argument) {
    pthread_t thread;
    cr_assert(pthread_create(&thread, NULL, run, argument) == 0);
    return thread;
}

static void *thread_result(pthread_t thread) {
    void *result = NULL;
    pthread_join(thread, &result);
    return result;
}

static bool holds_in_child(bool (*check)(void)) {
    pid_t child = fork();
    if (child == 0) {
        _exit(!check());
    }
    int status;
    return waitpid(child, &status, 0) == child && status == 0;
}

static void *fork_on_cue(void *check) {
    sem_wait(&cue);
    return holds_in_child((bool (*)(void))check) ? check : NULL;
}

BND_CLASS(Laggard, bnd_object, BND_REF(Leaf, leaf));

static void laggard_defaults(Laggard *defaults) {
    cue_and_dawdle();
    bnd_release(bnd_hold(defaults)); // each of which opens a guard
    bnd_set(defaults, leaf, bnd_new(Leaf));
}

BND_DEFINE(Laggard, .defaults = laggard_defaults);

static bool laggard_is_whole(void) {
    return bnd_new(Laggard)->leaf;
}

Test(interleaving, a_fork_waits_for_a_class_that_an_unguarded_thread_is_building) {
    pthread_t forker = thread_start(fork_on_cue, (void *)laggard_is_whole);
    cr_assert(laggard_is_whole());
    cr_assert(thread_result(forker));
}

static sem_t fork_began;

static void *use_laggard_during_fork(void *result) {
    sem_wait(&fork_began);
    return laggard_is_whole() ? result : NULL;
}

static void first_use_start(void) {
    sem_post(&fork_began);
    sem_wait(&cue);
}

static bool laggard_is_whole_in_time(void) {
    alarm(10);
    return laggard_is_whole();
}

Test(interleaving, a_fork_waits_for_a_first_use_that_began_during_it) {
    sem_init(&fork_began, 0, 0);
    pthread_t first_user = thread_start(use_laggard_during_fork, &fork_began);
    pthread_atfork(first_use_start, NULL, NULL);
    cr_assert(holds_in_child(laggard_is_whole_in_time));
    cr_assert(thread_result(first_user));
}

BND_CLASS(Gate, Bag, BND_VALUE(bool, is_armed));

static void gate_trace(Gate *gate, bnd_tracer *tracer) {
    (void)tracer;
    if (gate->is_armed) {
        gate->is_armed = false;
        cue_and_dawdle();
    }
}

BND_DEFINE(Gate, .trace = gate_trace);

static bool has_no_markers(void) {
    return gc_stats().marker_threads == 0;
}

static Gate *big_heap_new(void) {
    bnd_option_set("markers", "2");
    Gate *gate = bnd_new(Gate, .flags = BND_STANDALONE);
    for (int number = 0; number < 4000; number++) {
        bnd_refs_push(gate, base.things, list_new(100));
    }
    return gate;
}

Test(interleaving, a_child_forgets_markers_that_started_during_its_fork) {
    big_heap_new()->is_armed = true;
    pthread_t forker = thread_start(fork_on_cue, (void *)has_no_markers);
    bnd_collect();
    cr_assert(!has_no_markers());
    cr_assert(thread_result(forker));
}

static void *collect_with_markers(void *done) {
    bnd_collect();
    return has_no_markers() ? NULL : done;
}

// Or they would keep the process alive after pthread_exit in main.
Test(interleaving, markers_end_with_the_thread_that_started_them) {
    big_heap_new();
    cr_assert(thread_result(thread_start(collect_with_markers, &cue)));
    cr_assert(has_no_markers());
    cr_assert(collect_with_markers(&cue));
}

static Node *old_node;
static bnd_weak young_node;

static void *store_and_stay(void *unused) {
    bnd_guard_enter();
    bnd_set(old_node, next, bnd_new(Node));
    young_node = bnd_weak_of(old_node->next);
    bnd_guard_leave();
    sem_post(&cue);
    pause();
    return unused;
}

static bool young_node_survives(void) {
    cycle_step_through(BND_CYCLE_YOUNG, 1000);
    return bnd_weak_get(young_node);
}

// The child's release thread gets a vanished thread's stack, and with it that thread's variables.
Test(interleaving, a_child_keeps_what_vanished_threads_stored) {
    old_node = bnd_new(Node, .flags = BND_STANDALONE);
    bnd_collect();
    bnd_option_set("release_thread", "on");
    thread_start(store_and_stay, NULL);
    sem_wait(&cue);
    cr_assert(holds_in_child(young_node_survives));
}

static void *collect_once(void *unused) {
    bnd_collect();
    return unused;
}

Test(interleaving, a_memory_report_in_a_guard_lists_objects_while_a_collection_waits) {
    FILE *file = tmpfile();
    bnd_guard_enter();
    bnd_new(Leaf);
    pthread_t collector = thread_start(collect_once, NULL);
    usleep(HEAD_START_US);
    cr_assert(bnd_memory_report(fileno(file), BND_REPORT_JSON));
    bnd_guard_leave();
    pthread_join(collector, NULL);
    static char report[64 * 1024];
    cr_assert(pread(fileno(file), report, sizeof report - 1, 0) > 0);
    assert_contains(report, "{\"count\": 1, \"bytes\": 16, \"class\": \"Leaf\"}");
    fclose(file);
}
