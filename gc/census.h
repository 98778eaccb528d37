// Lists of objects and of roots, for reports and for shutdown. These need the world stopped.
#pragma once

#include "objects/base.h"

#include <binned/objects/inspect.h>
#include <binned/objects/roots.h>

enum root_kind {
    ROOT_ADDED,
    ROOT_HANDLE,
    ROOT_CALLBACK,
    ROOT_LOADING,
    // Nothing has to release those that follow.
    ROOT_SCOPE,
    ROOT_STANDALONE,
    ROOT_CLASS,
    ROOT_PERMANENT,
};

struct root {
    enum root_kind kind;
    const char *site;   // or NULL
    bnd_object *object; // NULL for a handle or callback that holds nothing
    bnd_handle handle;  // for those two kinds
    char *class_name;   // these two are set by roots_describe, and outlive the object
    char *path;
};

struct root_list {
    struct root *roots;
    size_t count;
    size_t capacity;
    bool incomplete; // memory ran out
};

// Stops the world for a report, stepping out of this thread's guards. Pass the result to
// census_end.
unsigned census_begin(const char *caller);
void census_end(unsigned suspended);

// Visits every object that has a slot, dead ones too.
void objects_visit(void (*visit)(bnd_object *object, void *context), void *context);

struct root_list roots_list(void);
// Drops the roots for which `test` is false.
void roots_filter(struct root_list *list, bool (*test)(const struct root *root, void *context),
                  void *context);
void roots_describe(struct root_list *list);
bool roots_write(const struct root_list *list, FILE *stream, bnd_format format,
                 const char *if_empty);
void roots_free(struct root_list *list);
const char *root_kind_name(enum root_kind kind);
