// Reports on the heap, and the calls that end it. Include <binned/objects.h> instead.
#ifndef BND_OBJECTS_INSPECT_H
#define BND_OBJECTS_INSPECT_H

#include <binned/objects/types.h>
#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum bnd_format { BND_TEXT, BND_JSON } bnd_format;

// A report stops the other threads while it is written. Inside a guard it steps out first, as
// bnd_guard_suspend does. Each returns false if memory ran out or the stream failed.

// Each class's count, own bytes and bytes with buffers, largest first.
BND_API bool bnd_report_classes(FILE *stream, bnd_format format);
// The instances of a class and its subclasses, with their paths.
BND_API bool bnd_report_instances(FILE *stream, bnd_format format, const bnd_class *cls);
// The shortest chain of references from a root to the object.
BND_API bool bnd_report_why(FILE *stream, bnd_format format, const void *object);
// Every root but the default objects.
BND_API bool bnd_report_roots(FILE *stream, bnd_format format);
// What bnd_gc_stats_get returns.
BND_API bool bnd_report_stats(FILE *stream, bnd_format format);

// Destroys every object; the layer can then be used afresh. Returns how many roots and handles
// were never released, and lists them on `stream` unless that is NULL.
BND_API size_t bnd_shutdown(FILE *stream, bnd_format format);

// Call before dlclose, with what dlopen returned. Releases the roots that the module's code made
// and lists them on `stream` unless that is NULL, destroys the instances of its classes, and
// forgets those classes. Returns false with EBUSY if an instance was still not ready to finish
// after two seconds: keep the module loaded, and call again.
BND_API bool bnd_module_unload(void *module, FILE *stream, bnd_format format);

#ifdef __cplusplus
}
#endif

#endif
