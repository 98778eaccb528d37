#include "gc/task.h"

#include <pthread.h>

// The lock is held only inside a step, and so never at a fork.
static struct {
    pthread_mutex_t lock;
    struct task *first;
} tasks;

void task_start(struct marker *marker, struct task task) {
    size_t length = task.length(&task);
    struct task *queued = length > task.slice_length ? bnd_malloc(sizeof task) : NULL;
    if (!queued) {
        task.scan(marker, &task, 0, length);
        return;
    }
    pthread_mutex_lock(&tasks.lock);
    task.next = tasks.first;
    *queued = task;
    store_relaxed(&tasks.first, queued);
    pthread_mutex_unlock(&tasks.lock);
}

bool tasks_are_pending(void) {
    return load_relaxed(&tasks.first);
}

bool task_run_slice(struct marker *marker) {
    pthread_mutex_lock(&tasks.lock);
    struct task *queued = tasks.first;
    if (!queued) {
        pthread_mutex_unlock(&tasks.lock);
        return false;
    }
    struct task task = *queued;
    size_t length = task.length(&task);
    queued->position += task.slice_length;
    if (queued->position >= length) {
        store_relaxed(&tasks.first, queued->next);
        bnd_free(queued);
    }
    pthread_mutex_unlock(&tasks.lock);
    if (task.position < length) {
        task.scan(marker, &task, task.position,
                  size_min(task.position + task.slice_length, length));
    }
    return true;
}
