#include "release_thread.h"

#include "background.h"
#include "options.h"
#include "release.h"

#include <time.h>

static _Atomic bool is_running;

static bool is_wanted(void) {
    return option_get(OPTION_RELEASE_THREAD);
}

static void tend_after_sleep(void) {
    nanosleep(&(struct timespec){.tv_nsec = EPOCH_MS * 1000000L}, NULL);
    release_tend();
}

static const struct background_job job = {"binned-release", is_wanted, tend_after_sleep,
                                          &is_running};

void release_thread_follow_option(void) {
    background_follow(&job);
}

void release_thread_restart_after_fork(void) {
    background_restart_after_fork(&job);
}
