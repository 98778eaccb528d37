// For programs built with ThreadSanitizer, which cannot see the locks inside the library. It would
// take a block that one thread frees and another gets for a race. All of this is private.
#ifndef BND_OWNERSHIP_SANITIZER_H
#define BND_OWNERSHIP_SANITIZER_H

#if defined(__SANITIZE_THREAD__)
#define BND_PRIVATE_IF_SANITIZED(call) call
#elif defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define BND_PRIVATE_IF_SANITIZED(call) call
#endif
#endif

#ifdef BND_PRIVATE_IF_SANITIZED
#include <sanitizer/tsan_interface.h>
#ifdef __cplusplus
extern "C" {
#endif
// In the sanitizer's runtime, but in none of its headers.
void AnnotateIgnoreWritesBegin(const char *file, int line);
void AnnotateIgnoreWritesEnd(const char *file, int line);
#ifdef __cplusplus
}
#endif
#else
#define BND_PRIVATE_IF_SANITIZED(call) (void)0
#endif

// Each free comes before each later allocation. Any one address serves to say so.
#define bnd_private_heap_release() BND_PRIVATE_IF_SANITIZED(__tsan_release(&bnd_private_census))
#define bnd_private_heap_acquire() BND_PRIVATE_IF_SANITIZED(__tsan_acquire(&bnd_private_census))
// Between these it ignores the heap's own calls of memcpy and memset.
#define bnd_private_heap_enter() BND_PRIVATE_IF_SANITIZED(AnnotateIgnoreWritesBegin("", 0))
#define bnd_private_heap_leave() BND_PRIVATE_IF_SANITIZED(AnnotateIgnoreWritesEnd("", 0))

#endif
