// The allocator under its own names. Every function is safe to call from any thread.
#ifndef BND_MALLOC_H
#define BND_MALLOC_H

#include <stdbool.h>
#include <stddef.h>

#define BND_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

// These behave as their namesakes in glibc. Every block is aligned to 16 bytes or more.
// Failure is NULL with errno set to ENOMEM.
BND_API __attribute__((malloc, alloc_size(1))) void *bnd_malloc(size_t size);
BND_API __attribute__((malloc, alloc_size(1, 2))) void *bnd_calloc(size_t count, size_t size);
BND_API __attribute__((alloc_size(2))) void *bnd_realloc(void *block, size_t size);
// An alignment that is not a power of two is rounded up to one.
BND_API __attribute__((malloc, alloc_size(2))) void *bnd_aligned_alloc(size_t alignment,
                                                                       size_t size);
BND_API void bnd_free(void *block);

// How many bytes of the block may be used; 0 for NULL.
BND_API size_t bnd_usable_size(const void *block);
// The usable size that bnd_malloc(size) gives; 0 if no block can be that big.
BND_API size_t bnd_good_size(size_t size);

// Gives every free page back to the OS and returns how many bytes that was. Other threads empty
// their caches when they next allocate.
BND_API size_t bnd_trim(void);

// All in bytes. Exact while no other thread allocates, close otherwise. A page counts as resident
// from when it is handed out, even if the program never touches it.
typedef struct bnd_stats {
    size_t in_use;        // blocks that the program holds, at their usable size
    size_t cached;        // free blocks in thread caches and the recycler
    size_t free_resident; // other free memory that is still in RAM
    size_t released;      // address space with no memory behind it
    size_t metadata;      // the allocator's own records
    size_t resident;      // in_use + cached + free_resident + metadata: what the limit bounds
    size_t peak;          // the most that `resident` has been
} bnd_stats;

BND_API void bnd_stats_get(bnd_stats *stats);

typedef struct bnd_class_stats {
    size_t block_size;
    size_t pools;     // of 64 KiB each
    double occupancy; // the share of the pools' blocks that are in use, from 0 to 1
    bnd_stats bytes;  // of this class alone; `peak` is the most that its pools have spanned
} bnd_class_stats;

// Size classes are numbered from 0, smallest first. Returns false past the last.
BND_API bool bnd_class_stats_get(size_t index, bnd_class_stats *stats);

// Writes the totals and the size classes as a table.
BND_API void bnd_stats_print(int descriptor);

typedef struct bnd_option {
    const char *name;     // "release_thread"
    const char *variable; // "BINNED_RELEASE_THREAD"
    const char *value;    // what --help calls the value: "SIZE"; NULL for an on/off switch
    const char *accepts;  // the accepted forms, for messages: "on or off"
    const char *help;     // one line, with the default
} bnd_option;

// Lists the options. Returns NULL past the last.
BND_API const bnd_option *bnd_option_at(size_t index);
// Whether bnd_option_set would accept this.
BND_API bool bnd_option_check(const char *name, const char *value);
// Takes the value as the variable would: bnd_option_set("limit", "512M"). An unknown name or a bad
// value returns false with errno set to EINVAL, and changes nothing.
BND_API bool bnd_option_set(const char *name, const char *value);

#ifdef __cplusplus
}
#endif

#endif
