// Binned's object layer and collector. Link with `pkg-config --libs binned-objects`.
#ifndef BND_OBJECTS_H
#define BND_OBJECTS_H

#include <binned/objects/class.h>
#include <binned/objects/collect.h>
#include <binned/objects/declare.h>
#include <binned/objects/guard.h>
#include <binned/objects/inspect.h>
#include <binned/objects/object.h>
#include <binned/objects/roots.h>
#include <binned/objects/store.h>
#include <binned/objects/table.h>

#endif
