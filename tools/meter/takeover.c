// Tells who answers malloc by calling it: a library may load, and even define it, to no effect.
#include "meter.h"

#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <malloc.h>
#include <stdio.h>
#include <string.h>

typedef void *malloc_function(size_t);
typedef void free_function(void *);

bool meter_sees_malloc(void) {
    // Of 0 bytes, to leave the sums alone.
    void *block = ((malloc_function *)dlsym(RTLD_DEFAULT, "malloc"))(0);
    bool seen = ledger_remove(block).generation != 0;
    ((free_function *)dlsym(RTLD_DEFAULT, "free"))(block);
    return seen;
}

static bool glibc_serves_malloc(void *glibc) {
    enum { UNCACHED_SIZE = 8192 }; // glibc counts the blocks in its thread cache as in use
    __typeof__(&mallinfo2) glibc_mallinfo = (__typeof__(&mallinfo2))dlsym(glibc, "mallinfo2");
    struct mallinfo2 before = glibc_mallinfo();
    void *block = NEXT(malloc)(UNCACHED_SIZE);
    struct mallinfo2 after = glibc_mallinfo();
    next_free(block);
    return after.uordblks + after.hblkhd >= before.uordblks + before.hblkhd + UNCACHED_SIZE;
}

enum takeover takeover_check(struct board *board) {
    void *library = dlopen(board->library, RTLD_LAZY | RTLD_NOLOAD);
    if (!library) {
        return TAKEOVER_NOT_LOADED;
    }
    if (!meter_sees_malloc()) {
        return TAKEOVER_PROGRAM_HAS_OWN;
    }
    Dl_info owner = {0};
    dladdr((void *)NEXT(malloc), &owner);
    snprintf(board->owner, sizeof board->owner, "%s", owner.dli_fname);
    if (dlopen(owner.dli_fname, RTLD_LAZY | RTLD_NOLOAD) != library) {
        return TAKEOVER_OTHER_LIBRARY;
    }
    void *glibc = dlopen(LIBC_SO, RTLD_LAZY | RTLD_NOLOAD);
    return library != glibc && glibc_serves_malloc(glibc) ? TAKEOVER_PASSES_TO_GLIBC
                                                          : TAKEOVER_DONE;
}
