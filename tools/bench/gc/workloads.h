// The workloads that both collectors run. The file that includes this has defined, inline:
//   Node, with the references `left`, `right` and `extra` and the numbers `value` and `spare`
//   node_new(), node_link(node, member, value), node_new_of_kind(kind)
//   Table, table_new(count), table_link(table, index, node)
//   heap_keep(slot, object), heap_hold_off(bool), heap_collect(), heap_poll()
//   heap_frames_begin(), heap_frames_timed(), heap_frame_end(), heap_frames_end(least_cycles)
//   worker_begin(), worker_poll(), worker_end()
#pragma once

#include "harness.h"
#include "tools/bench/random.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

enum { CHAIN = 8, CHURNED = 40 * MEGA };

static uint64_t seed = 1;

// A binary tree, allocated in the order of a walk from the left.
static Node *tree_new(size_t count) {
    if (count == 0) {
        return NULL;
    }
    Node *node = node_new();
    node_link(node, left, tree_new(count / 2));
    node_link(node, right, tree_new((count - 1) / 2));
    return node;
}

static size_t tree_count(const Node *node) {
    return node ? 1 + tree_count(node->left) + tree_count(node->right) : 0;
}

// The collectors do not see the returned index.
static Node **nodes_new(size_t count) {
    Node **nodes = malloc(count * sizeof(void *));
    for (size_t index = 0; index < count; index++) {
        nodes[index] = node_new();
    }
    return nodes;
}

// `left` joins all of them in a random order, and `right` leads anywhere.
static Node **graph_link(Node **nodes, size_t count) {
    for (size_t index = count - 1; index > 0; index--) {
        size_t other = random_below(&seed, index + 1);
        Node *swapped = nodes[index];
        nodes[index] = nodes[other];
        nodes[other] = swapped;
    }
    for (size_t index = 0; index < count; index++) {
        node_link(nodes[index], left, nodes[(index + 1) % count]);
        node_link(nodes[index], right, nodes[random_below(&seed, count)]);
    }
    return nodes;
}

static double collection_time(void *root) {
    heap_keep(0, root);
    heap_hold_off(false);
    return milliseconds_of(heap_collect);
}

static double full_random(size_t count) {
    heap_hold_off(true);
    Node **nodes = graph_link(nodes_new(count), count);
    for (size_t index = 0; index < count; index++) {
        node_link(nodes[index], extra, nodes[random_below(&seed, count)]);
    }
    double time = collection_time(nodes[0]);
    free(nodes);
    return time;
}

static double full_tree(size_t count) {
    heap_hold_off(true);
    Node *tree = tree_new(count);
    double time = collection_time(tree);
    require(tree_count(tree) == count, "the tree has lost nodes");
    return time;
}

// A tree with three children to a node, allocated level by level.
static void levels_link(Node **nodes, size_t count) {
    for (size_t index = 0; 3 * index + 3 < count; index++) {
        node_link(nodes[index], left, nodes[3 * index + 1]);
        node_link(nodes[index], right, nodes[3 * index + 2]);
        node_link(nodes[index], extra, nodes[3 * index + 3]);
    }
}

static double full_levels(size_t count) {
    heap_hold_off(true);
    Node **nodes = nodes_new(count);
    levels_link(nodes, count);
    double time = collection_time(nodes[0]);
    free(nodes);
    return time;
}

static Node *chain_new(size_t count) {
    Node *head = NULL;
    while (count--) {
        Node *node = node_new();
        node->value = (long)count;
        node_link(node, left, head);
        head = node;
    }
    return head;
}

static double full_list(size_t count) {
    heap_hold_off(true);
    return collection_time(chain_new(count));
}

static double full_array(size_t count) {
    heap_hold_off(true);
    Table *table = table_new(count);
    for (size_t index = 0; index < count; index++) {
        table_link(table, index, node_new());
    }
    return collection_time(table);
}

static double churn_time(void (*make)(size_t turn)) {
    double started = nanoseconds_now();
    for (size_t turn = 0; turn < CHURNED / CHAIN; turn++) {
        make(turn);
        heap_poll();
    }
    return (nanoseconds_now() - started) / CHURNED;
}

static double churn(size_t live, void (*make)(size_t turn)) {
    heap_hold_off(true);
    Node *tree = tree_new(live);
    heap_keep(0, tree);
    heap_hold_off(false);
    heap_collect();
    double time = churn_time(make);
    require(tree_count(tree) == live, "the live tree has lost nodes");
    return time;
}

static void chain_drop(size_t turn) {
    (void)turn;
    require(chain_new(CHAIN)->left->value == 1, "a chain is broken");
}

static double churn_chains(size_t live) {
    return churn(live, chain_drop);
}

enum { RING = 256 };
static Table *ring;

static void chain_keep_briefly(size_t turn) {
    table_link(ring, turn % RING, chain_new(CHAIN));
}

static double churn_ring(size_t live) {
    heap_keep(1, ring = table_new(RING));
    return churn(live, chain_keep_briefly);
}

static void kinds_drop(size_t turn) {
    for (size_t index = 0; index < CHAIN; index++) {
        node_new_of_kind(turn * CHAIN + index)->value = 1;
    }
}

static double churn_kinds(size_t live) {
    return churn(live, kinds_drop);
}

// Trees of all sizes, the biggest of which outlive several young cycles.
static double churn_trees(size_t largest) {
    heap_hold_off(true);
    heap_keep(0, tree_new(largest));
    heap_hold_off(false);
    size_t made = 0;
    double started = nanoseconds_now();
    for (size_t size = 31; size <= largest; size = 4 * size + 3) {
        for (size_t turn = 0; turn < 4 * largest / size; turn++, made += size) {
            Node *tree = tree_new(size);
            heap_keep(1, tree);
            heap_poll();
            require(tree_count(tree) == size, "a tree has lost nodes");
        }
    }
    return (nanoseconds_now() - started) / (double)made;
}

static void *worker_churn(void *unused) {
    worker_begin();
    for (size_t turn = 0; turn < CHURNED / CHAIN / 2; turn++) {
        chain_drop(turn);
        worker_poll();
    }
    worker_end();
    return unused;
}

static double churn_two_threads(size_t live) {
    heap_keep(0, chain_new(live));
    double started = nanoseconds_now();
    pthread_t other;
    pthread_create(&other, NULL, worker_churn, NULL);
    worker_churn(NULL);
    pthread_join(other, NULL);
    return (nanoseconds_now() - started) / CHURNED;
}

enum {
    CHANGES = 10000,
    WARM_UP_FRAMES = 3000, // in which the heap grows to its working size, and the OS supplies pages
    WARM_UP_SECONDS = 8,   // a slow collector gets fewer frames
    MEASURED_SECONDS = 15,
};

struct change {
    Node *holder, *left, *right;
};

static long preemptions(void) {
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nivcsw;
}

// A tangled payload refers to two holders, which triples the stores.
static inline void payload_replace(struct change change, bool tangled) {
    Node *payload = node_new();
    if (tangled) {
        node_link(payload, left, change.left);
        node_link(payload, right, change.right);
    }
    node_link(change.holder, extra, payload);
}

static struct change change_choose(Node **holders, size_t count) {
    return (struct change){holders[random_below(&seed, count)], holders[random_below(&seed, count)],
                           holders[random_below(&seed, count)]};
}

// The program's own work is choosing the holders and reading them, which a real one interleaves
// with its stores; it goes by in groups small enough for the cache and the TLB. All the rest counts
// as lost: creating, storing and collecting. Returns microseconds, negated if the OS preempted it.
static double frame_run(Node **holders, size_t count, bool tangled) {
    enum { GROUP = 250 };
    long preempted = preemptions();
    double lost = 0;
    for (size_t done = 0; done < CHANGES; done += GROUP) {
        struct change changes[GROUP];
        for (size_t index = 0; index < GROUP; index++) {
            changes[index] = change_choose(holders, count);
        }
        for (size_t index = 0; index < GROUP; index++) {
            const volatile Node *holder = changes[index].holder;
            require(holder->left != holder && holder->extra, "a holder is broken");
            (void)*(const volatile char *)holder;
        }
        lost -= nanoseconds_now();
        for (size_t index = 0; index < GROUP; index++) {
            payload_replace(changes[index], tangled);
        }
        lost += nanoseconds_now();
    }
    lost -= nanoseconds_now();
    heap_frame_end();
    lost += nanoseconds_now();
    return (preemptions() == preempted ? lost : -lost) / 1000;
}

// Half the objects are holders: a tree, or tangled at random. Each has a payload, and a frame
// replaces some, so that old objects die all over the heap. Prints each frame's loss, or 0 if it
// was not run, and returns the greatest.
static double frames_run(size_t live, bool tangled) {
    heap_frames_begin();
    heap_hold_off(true);
    size_t count = live / 2;
    Node **holders = tangled ? graph_link(nodes_new(count), count) : nodes_new(count);
    for (size_t index = 0; index < count; index++) {
        if (!tangled && 2 * index + 1 < count) {
            node_link(holders[index], left, holders[2 * index + 1]);
            node_link(holders[index], right, holders[2 * index + 2 < count ? 2 * index + 2 : 0]);
        }
        struct change change = change_choose(holders, count);
        change.holder = holders[index];
        payload_replace(change, tangled);
    }
    heap_keep(0, holders[0]);
    heap_hold_off(false);
    heap_collect();
    static double losses[FRAMES];
    double deadline = nanoseconds_now() + WARM_UP_SECONDS * 1e9;
    for (size_t frame = 0; frame < WARM_UP_FRAMES && nanoseconds_now() < deadline; frame++) {
        frame_run(holders, count, tangled);
    }
    heap_frames_timed();
    deadline = nanoseconds_now() + MEASURED_SECONDS * 1e9;
    for (size_t frame = 0; frame < FRAMES && nanoseconds_now() < deadline; frame++) {
        losses[frame] = frame_run(holders, count, tangled);
    }
    for (size_t frame = 0; frame < FRAMES; frame++) {
        printf("%.0f ", losses[frame]);
    }
    free(holders);
    heap_frames_end(tangled ? 2 : 3);
    return quantile(losses, FRAMES, 1);
}

static double frames_plain(size_t live) {
    return frames_run(live, false);
}

static double frames_tangled(size_t live) {
    return frames_run(live, true);
}

static const struct workload shared_workloads[] = {
    {"random", full_random, 4 * MEGA},
    {"tree", full_tree, 4 * MEGA},
    {"levels", full_levels, 4 * MEGA},
    {"list", full_list, 4 * MEGA},
    {"array", full_array, 4 * MEGA},
    {"churn-32k", churn_chains, 32 * 1024},
    {"churn-1m", churn_chains, MEGA},
    {"churn-10m", churn_chains, 10 * MEGA},
    {"ring", churn_ring, MEGA},
    {"classes", churn_kinds, MEGA},
    {"trees", churn_trees, (1 << 19) - 1},
    {"threads", churn_two_threads, 32 * 1024},
    {"frames", frames_plain, 10 * MEGA},
    {"tangled", frames_tangled, 10 * MEGA},
    {0},
};
