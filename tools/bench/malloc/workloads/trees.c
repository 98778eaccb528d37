// Speed: balanced binary trees are built, walked and dropped.
#include "speed.h"
#include "worker.h"

// Nodes longer than this carry a payload, whose last byte is written.
struct node {
    struct node *left;
    struct node *right;
};

static struct node *tree_build(struct worker *worker, size_t count) {
    size_t size = sizes_pick(worker->sizes, random_next(&worker->random));
    struct node *node = allocation_check(malloc(size));
    ((char *)node)[size - 1] = 1;
    size_t left = count / 2;
    size_t right = count - 1 - left;
    node->left = left ? tree_build(worker, left) : NULL;
    node->right = right ? tree_build(worker, right) : NULL;
    return node;
}

static size_t tree_count(const struct node *node) {
    return node ? 1 + tree_count(node->left) + tree_count(node->right) : 0;
}

static void tree_drop(struct node *node) {
    if (node) {
        tree_drop(node->left);
        tree_drop(node->right);
        free(node);
    }
}

static uint64_t trees_work(struct worker worker) {
    size_t count = worker.params->blocks;
    for (size_t done = 0; done < worker.ops; done += count) {
        struct node *root = tree_build(&worker, count);
        worker.balance += count - tree_count(root);
        tree_drop(root);
    }
    return worker.balance;
}

void trees_run(const struct params *params) {
    workers_run(params, trees_work, NULL);
}
