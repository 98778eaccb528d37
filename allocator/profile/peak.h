// Follows what each site held when the live heap was at its biggest.
#pragma once

#include "sites.h"

extern HIDDEN bool peak_is_followed;

void peak_count_followed(struct site *site, size_t size, bool is_added);

INLINE void peak_count(struct site *site, size_t size, bool is_added) {
    if (unlikely(peak_is_followed)) {
        peak_count_followed(site, size, is_added);
    }
}

// True, for one caller, each time that the heap has grown by another step.
bool peak_claim_snapshot(void);
// Has each site remember what the present snapshot found it to pin.
void peak_keep_pins(void);
// Sets what each site has `found` and `pinned` to what it was at the peak.
void peak_recall(void);

// The child's peak is its own.
void peak_restart_after_fork(void);
void peak_visit_locks(lock_visitor *visit);
