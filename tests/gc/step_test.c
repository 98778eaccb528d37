// Steps, generations, pacing, threads and verify mode.
#include "tests/objects/fixtures.h"

#include <pthread.h>
#include <semaphore.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MIB = 1 << 20 };

BND_CLASS(Reluctant, Node, BND_VALUE(int, refusals));

static bool reluctant_is_ready(Reluctant *reluctant) {
    return reluctant->refusals-- <= 0;
}

BND_DEFINE(Reluctant, .ready_to_finish = reluctant_is_ready);

Test(step, is_due_after_enough_allocation_or_external_bytes) {
    Leaf *texture = bnd_new(Leaf);
    cr_assert(!bnd_step_due() && bnd_step(100) == BND_STEP_IDLE);
    bnd_external_bytes_set(texture, 100 * MIB);
    cr_assert(bnd_step_due() && gc_stats().bytes > 100 * MIB);
    while (bnd_step(100) != BND_STEP_FINISHED) {
    }
    cr_assert(!bnd_step_due() && gc_stats().bytes < MIB);
    list_new(MIB / sizeof(Node) + 1000);
    cr_assert(bnd_step_due());
}

Test(step, a_young_cycle_does_not_look_at_old_objects) {
    Node *old = list_new(100000);
    BND_SCOPE(old);
    bnd_collect();
    bnd_gc_stats before = gc_stats();
    bnd_set(old->next, other, list_new(10));
    bnd_set(old, other, witness_new(1));
    bnd_set(old, other, NULL);
    list_new(1000);
    cycle_step_through(BND_CYCLE_YOUNG, 100);
    cr_assert(gc_stats().objects_marked - before.objects_marked < 20);
    cr_assert(gc_stats().objects_freed - before.objects_freed == 1001);
}

enum { STORERS = 3 };
static pthread_barrier_t between_steps;
static bool cycle_is_over;

static void *store_between_steps(void *holder) {
    while (pthread_barrier_wait(&between_steps), !cycle_is_over) {
        bnd_guard_enter();
        bnd_set((Node *)holder, next, (Node *)holder);
        bnd_guard_leave();
        pthread_barrier_wait(&between_steps);
    }
    return NULL;
}

Test(step, the_least_steps_end_a_cycle_while_threads_store_between_them) {
    Bag *wide = bnd_new(Bag);
    BND_SCOPE(wide);
    for (int number = 0; number < 3000; number++) {
        bnd_refs_push(wide, things, bnd_new(Node));
    }
    bnd_collect();
    pthread_barrier_init(&between_steps, NULL, STORERS + 1);
    pthread_t threads[STORERS];
    for (size_t index = 0; index < STORERS; index++) {
        pthread_create(&threads[index], NULL, store_between_steps, wide->things.items[index]);
    }
    bnd_cycle_request(BND_CYCLE_FULL);
    for (size_t steps = 0; bnd_step(0) != BND_STEP_FINISHED; steps++) {
        cr_assert_lt(steps, 5000);
        pthread_barrier_wait(&between_steps);
        pthread_barrier_wait(&between_steps);
    }
    cycle_is_over = true;
    pthread_barrier_wait(&between_steps);
    for (size_t index = 0; index < STORERS; index++) {
        pthread_join(threads[index], NULL);
    }
}

// A step without time does the least it can, so the count of steps shows how fine the slices are.
Test(step, every_phase_is_sliced) {
    Bag *wide = bnd_new(Bag);
    BND_SCOPE(wide);
    for (int number = 0; number < 200000; number++) {
        bnd_refs_push(wide, things, bnd_new(Leaf));
    }
    for (int number = 0; number < 500; number++) {
        witness_new(number);
        bnd_hold(wide);
    }
    bnd_pacing_set((bnd_pacing){.strict = true, .growth_percent = 30, .young_bytes = MIB});
    size_t steps[BND_PHASE_IDLE + 1] = {0};
    bnd_cycle_request(BND_CYCLE_FULL);
    while (bnd_step(0) == BND_STEP_WORKING) {
        steps[gc_stats().phase]++;
    }
    cr_assert(steps[BND_PHASE_MARK] > 300 && steps[BND_PHASE_BEGIN] > 30);
    cr_assert(steps[BND_PHASE_FINISH] > 30 && steps[BND_PHASE_CLEAR] > 3);
    cr_assert(steps[BND_PHASE_ROOTS] > 3 && steps[BND_PHASE_SWEEP] > 3);
}

Test(step, elements_cannot_slip_past_the_marker) {
    Bag *queue = bnd_new(Bag);
    BND_SCOPE(queue);
    for (int number = 0; number < 20000; number++) {
        bnd_refs_push(queue, things, bnd_new(Leaf));
    }
    cycle_step_until(BND_PHASE_MARK);
    for (size_t turn = 0; bnd_step(0) == BND_STEP_WORKING && queue->things.count > 1000; turn++) {
        bnd_array_remove_range(queue, things, turn % 5, turn % 9 ? turn % 4 : 600);
        bnd_array_remove_swap(queue, things, 0);
    }
    cycle_step_to_end();
    for (size_t index = 0; index < queue->things.count; index++) {
        if (bnd_at(bnd_index(queue->things.items[index])) != queue->things.items[index]) {
            cr_assert_fail("element %zu died", index);
        }
    }
}

Test(step, lookups_mark_until_marking_ends_and_then_see_nothing) {
    Node *ballast = list_new(1000);
    BND_SCOPE(ballast);
    bnd_new(Leaf, .name = "Found");
    bnd_weak lost = bnd_weak_of(bnd_new(Leaf, .name = "Lost"));
    cycle_step_until(BND_PHASE_MARK);
    cr_assert(bnd_find(NULL, "Found") && bnd_weak_get(lost));
    bnd_new(Leaf, .name = "Newborn");
    while (gc_stats().phase == BND_PHASE_MARK) {
        bnd_step(0);
    }
    cr_assert(!bnd_find(NULL, "Lost") && !bnd_weak_pin(lost).id);
    cr_assert(instance_count(BND_CLASS_OF(Leaf)) == 2 && bnd_new(Leaf, .name = "Lost"));
    cycle_step_to_end();
    cr_assert(instance_count(BND_CLASS_OF(Leaf)) == 3);
}

Test(step, the_log_stays_bounded_in_a_program_that_stops_stepping) {
    Node *head = list_new(1000);
    BND_SCOPE(head);
    bnd_weak last = bnd_weak_of(bnd_new(Node));
    cycle_step_until(BND_PHASE_CLEAR);
    size_t before = bytes_in_use();
    for (int turn = 0; turn < 1000000; turn++) {
        bnd_set(head, other, turn % 2 ? bnd_weak_get(last) : head->next);
    }
    cr_assert(bytes_in_use() - before < 2 * MIB);
    cycle_step_to_end();
    cr_assert(instance_count(BND_CLASS_OF(Node)) == 1001);
}

static size_t peak_of_outrun_collector(void) {
    Node *kept = NULL;
    BND_SCOPE(kept);
    size_t peak = 0;
    for (int frame = 0; frame < 200; frame++) {
        kept = list_new(MIB / 2 / sizeof(Node));
        bnd_step(0);
        peak = gc_stats().bytes > peak ? gc_stats().bytes : peak;
    }
    return peak;
}

Test(pacing, lengthens_steps_rather_than_let_memory_grow) {
    cr_assert(peak_of_outrun_collector() < 60 * MIB);
    bnd_gc_stats stats = gc_stats();
    cr_assert(stats.lengthened_steps && stats.lengthened_nanoseconds && stats.peak_debt);
}

Test(pacing, a_strict_budget_shows_its_debt_instead) {
    bnd_pacing pacing = bnd_pacing_get();
    pacing.strict = true;
    cr_assert(bnd_pacing_set(pacing));
    cr_assert(peak_of_outrun_collector() > 90 * MIB);
    cr_assert(gc_stats().lengthened_steps == 0 && gc_stats().debt > 50 * MIB);
    assert_fails_with(EINVAL, bnd_pacing_set((bnd_pacing){0}));
}

static sem_t worker_ready, worker_may_go;

static void *worker_hold_guard(void *unused) {
    BND_GUARD();
    bnd_loading_begin();
    Node *unrooted = bnd_new(Node, .name = "Loaded");
    sem_post(&worker_ready);
    sem_wait(&worker_may_go);
    while (!*(volatile char *)journal) {
        bnd_safepoint();
    }
    unsigned suspended = bnd_guard_suspend();
    sem_wait(&worker_may_go);
    bnd_guard_resume(suspended);
    cr_assert(bnd_find(NULL, "Loaded") == unrooted);
    bnd_loading_publish();
    return unused;
}

static pthread_t worker_start(void) {
    sem_init(&worker_ready, 0, 0);
    sem_init(&worker_may_go, 0, 0);
    pthread_t worker;
    pthread_create(&worker, NULL, worker_hold_guard, NULL);
    sem_wait(&worker_ready);
    return worker;
}

Test(guard, blocks_a_step_until_its_safepoint_and_a_load_stays_hidden) {
    witness_new(1);
    pthread_t worker = worker_start();
    bnd_cycle_request(BND_CYCLE_FULL);
    cr_assert(bnd_step(1000) == BND_STEP_BLOCKED && gc_stats().blocked_steps == 1);
    sem_post(&worker_may_go);
    while (bnd_step(1000) != BND_STEP_FINISHED) {
        usleep(100);
    }
    bnd_collect();
    cr_assert(!bnd_find(NULL, "Loaded") && instance_count(BND_CLASS_OF(Node)) == 0);
    sem_post(&worker_may_go);
    pthread_join(worker, NULL);
    cr_assert(bnd_find(NULL, "Loaded"));
}

Test(guard, a_blocked_step_that_never_comes_back_does_not_strand_workers) {
    pthread_t worker = worker_start();
    journal_add("go on");
    bnd_cycle_request(BND_CYCLE_FULL);
    cr_assert(bnd_step(0) == BND_STEP_BLOCKED);
    sem_post(&worker_may_go);
    sem_post(&worker_may_go);
    cr_assert(pthread_join(worker, NULL) == 0);
}

Test(loading, can_be_cancelled) {
    bnd_loading_begin();
    bnd_root_add(witness_new(1));
    bnd_loading_cancel();
    bnd_collect();
    cr_assert_str_eq(journal, "B1 F1 ");
}

Test(parallel, threads_start_only_for_a_big_heap_and_survive_fork) {
    bnd_option_set("markers", "4");
    Bag *wide = bnd_new(Bag);
    BND_SCOPE(wide);
    for (int number = 0; number < 4000; number++) {
        bnd_refs_push(wide, things, list_new(100));
        if (number == 500) {
            bnd_collect();
            cr_assert(gc_stats().marker_threads == 0);
        }
    }
    bnd_collect();
    cr_assert(gc_stats().marker_threads == 3);
    worker_start(); // it does not come along, so its guard must not block the child
    pid_t child = fork();
    if (child == 0) {
        bnd_array_resize(wide, things, 3000);
        bnd_collect();
        _exit(gc_stats().marker_threads == 3 && instance_count(BND_CLASS_OF(Node)) == 300001 ? 0
                                                                                             : 1);
    }
    int status;
    cr_assert(waitpid(child, &status, 0) == child && status == 0);
}

TestStops(verify, names_the_field_of_a_missed_barrier,
          "missed barrier: Bag.slots[1].item refers to an object of class Node") {
    bnd_option_set("verify", "on");
    Bag *bag = bnd_new(Bag, .flags = BND_STANDALONE);
    bnd_array_resize(bag, slots, 2);
    bnd_collect();
    *(Node **)&bag->slots.items[1].item = bnd_new(Node);
    cycle_step_through(BND_CYCLE_YOUNG, 100);
}

// Only the first few thousand objects get pages of their own.
static Node *stale_node(size_t others) {
    bnd_option_set("verify", "on");
    bnd_root_add(list_new(others));
    Node *node = bnd_new(Node);
    bnd_collect();
    return node;
}

TestStops(verify, a_stale_read_fails_at_once, "stale pointer to a dead object of class Node") {
    journal_add("%d", stale_node(0)->number);
}

TestStops(verify, following_a_stale_reference_fails, "dead object of class Node") {
    journal_add("%d", stale_node(5000)->next->number);
}

TestStops(verify, storing_a_stale_pointer_fails, "a store uses a stale pointer") {
    bnd_set(bnd_defaults(Bag), pair[0], stale_node(5000));
}

TestStops(verify, a_stale_write_is_found_later, "an earlier write uses a stale pointer") {
    stale_node(5000)->number = 1;
    bnd_shutdown(NULL, BND_TEXT);
}

Test(pacing, counts_objects_that_are_not_ready_as_debt) {
    for (int frame = 0; frame < 300; frame++) {
        for (int number = 0; number < 4000; number++) {
            bnd_new(Reluctant)->refusals = 1;
        }
        bnd_step(0);
    }
    cr_assert(gc_stats().bytes < 30 * MIB);
}

Test(pacing, a_polling_program_gets_round_to_killed_objects) {
    Node *holder = bnd_new(Node, .flags = BND_STANDALONE);
    bnd_set(holder, next, bnd_new(Node));
    bnd_collect();
    bnd_kill(holder->next);
    for (int turn = 0; turn < 1000 && holder->next; turn++) {
        bnd_external_bytes_set(bnd_new(Leaf), 2 * MIB);
        if (bnd_step_due()) {
            bnd_step(1000000);
        }
    }
    cr_assert(!holder->next);
}

static void *worker_pin_then_post(void *unused) {
    bnd_weak_pin((bnd_weak){0});
    sem_post(&worker_may_go);
    sem_post(&worker_may_go);
    return unused;
}

Test(guard, a_request_lapses_though_steps_go_on) {
    pthread_t guarded = worker_start();
    journal_add("go on");
    bnd_cycle_request(BND_CYCLE_FULL);
    cr_assert(bnd_step(0) == BND_STEP_BLOCKED);
    pthread_t parked;
    pthread_create(&parked, NULL, worker_pin_then_post, NULL);
    while (bnd_step(1000) != BND_STEP_FINISHED) {
        usleep(1000);
    }
    cr_assert(pthread_join(guarded, NULL) == 0 && pthread_join(parked, NULL) == 0);
}

Test(loading, keeps_derived_classes_too) {
    bnd_loading_begin();
    bnd_class *loaded = bnd_class_derive(BND_CLASS_OF(Node), "Loaded");
    bnd_collect();
    cr_assert(bnd_class_find("Loaded") == loaded);
    bnd_loading_cancel();
    bnd_collect();
    cr_assert(!bnd_class_find("Loaded"));
}
