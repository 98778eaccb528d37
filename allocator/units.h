// Lends whole units to the layers that lay out their own blocks: see <binned/private.h>.
#pragma once

#include "base.h"

void *units_acquire(size_t count, size_t alignment, void *owner);
void units_release(void *start);
void units_discard(void *unit, uint16_t pages);
bool units_restore(void *unit);
// For memory that a layer maps itself.
bool units_charge(size_t bytes);
void units_credit(size_t bytes);
// Their resident bytes.
extern HIDDEN _Atomic size_t units_bytes_in_use;
