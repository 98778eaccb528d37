// The boundary to the kernel. System calls are made directly: a program may wrap libc's versions
// with code that allocates, and free must leave errno alone.
#pragma once

#include "base.h"

extern HIDDEN size_t os_page_size;
extern HIDDEN unsigned os_page_shift;

void os_init(void);
uint64_t os_random(void);
// Asks about the process's limits, before a seccomp filter can forbid that. Returns how many
// processors it may run on.
size_t os_survey(void);

// Zeroed memory at `hint` if that is free, else anywhere. Returns 0 on failure.
uintptr_t os_map(size_t size, size_t alignment, uintptr_t hint);
// The same for the allocator's own tables, which are kept together below the heap.
void *os_map_metadata(size_t size, size_t alignment);
// The bytes that this has failed to get since the last call.
size_t os_take_metadata_shortfall(void);
// Where the heap may start and find room to grow upwards.
uintptr_t os_heap_base(void);
// One of a few places, far from the heap, where a mapping has room to grow upwards.
uintptr_t os_roomy_address(size_t which);
// Whether the process is known to be short of address space, or of memory that it may commit.
bool os_addresses_are_scarce(void);
void os_note_scarce_addresses(void);
bool os_unmap(struct range range);
// Lengthens a mapping where it is. Returns 0, or the error: ENOMEM if there is no room.
int os_extend(struct range range, size_t size);
// Moves the pages of one mapping to the start of `to`, which it replaces.
bool os_remap(struct range from, struct range to);
bool os_is_mapped(uintptr_t address);

// Frees whole pages. They read as zero afterwards, but only if this returns true.
bool os_discard(struct range range);
// Faults whole pages in, faster than touching each. Fails before Linux 5.14.
bool os_populate(struct range range);
bool os_advise_huge(struct range range, bool wanted);

// Whether a word holds something other than zero. Safe for any address, whoever owns it.
bool os_word_is_written(uintptr_t address);
bool os_is_readable(uintptr_t address);

void os_wait(_Atomic uint32_t *word, uint32_t while_value);
void os_wait_at_most(_Atomic uint32_t *word, uint32_t while_value, size_t milliseconds);
void os_wake_one(_Atomic uint32_t *word);
void os_write(int descriptor, const char *text, size_t length);

// Monotonic and cheap; it advances in steps of a few milliseconds.
uint64_t os_milliseconds(void);
uint64_t os_nanoseconds(void);
