// Owners for data that is not collected. Link with `pkg-config --libs binned-objects`.
// Needs neither <binned/objects.h> nor the collector.
#ifndef BND_OWNERSHIP_H
#define BND_OWNERSHIP_H

#include <binned/ownership/counted.h>
#include <binned/ownership/shared.h>
#include <binned/ownership/unique.h>

#endif
