// Heap profiles and memory reports, from inside the program. See docs/profile-formats.md.
// Every function is safe to call from any thread, but not from a signal handler.
#ifndef BND_PROFILE_H
#define BND_PROFILE_H

#include <binned/malloc.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
    BND_PROFILE_AS_CONFIGURED = 0, // what the options profile_rate and profile_exact say
    BND_PROFILE_EXACT = 1,         // every block, at the size that was asked for
};

// Records the stacks of blocks allocated from now on: one in `rate` bytes on average. Fails with
// ENOENT if libunwind is not installed, with EBUSY if this process has used another rate, and with
// ENOMEM.
BND_API bool bnd_profile_start(size_t rate);
// Records no more blocks. Those that were recorded stay in the profile until they are freed.
BND_API void bnd_profile_stop(void);

// Writes the live heap to `path`, and the memory report to `path`.json and `path`.txt. NULL takes
// the next numbered name after the option `profile`. Returns false with errno set.
BND_API bool bnd_profile_snapshot(const char *path);

typedef enum bnd_report_format { BND_REPORT_TEXT, BND_REPORT_JSON } bnd_report_format;

// Needs no profiling, but names call sites only with it. Returns false with errno set.
BND_API bool bnd_memory_report(int descriptor, bnd_report_format format);

#ifdef __cplusplus
}
#endif

#endif
