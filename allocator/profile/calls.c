// <binned/profile.h>, and the hooks of the other layers. Each goes to the copy that owns the heap.
#include "allocator/owner.h"
#include "profile.h"

#include <errno.h>

static bool succeed_unless(int error, int saved_errno) {
    errno = error ? error : saved_errno;
    return !error;
}

bool bnd_profile_start(size_t rate) {
    int saved_errno = errno;
    return succeed_unless(owner()->profile->start(rate), saved_errno);
}

void bnd_profile_stop(void) {
    owner()->profile->stop();
}

bool bnd_profile_snapshot(const char *path) {
    int saved_errno = errno;
    return succeed_unless(owner()->profile->snapshot("call", path, NULL), saved_errno);
}

bool bnd_memory_report(int descriptor, bnd_report_format format) {
    int saved_errno = errno;
    return succeed_unless(owner()->profile->report(descriptor, format), saved_errno);
}

const bool *bnd_private_sampling_flag(void) {
    return (const bool *)owner()->profile->is_running;
}

bool bnd_private_sample(const void *block, size_t size, const char *class_name) {
    return owner()->profile->offer(block, size, class_name);
}

void bnd_private_unsample(const void *block) {
    owner()->profile->forget(block);
}

void bnd_private_count_arena_chunk(ptrdiff_t bytes) {
    owner()->profile->count_arena_chunk(bytes);
}

void bnd_private_set_class_lister(bnd_private_class_lister *lister) {
    owner()->profile->set_class_lister(lister);
}
