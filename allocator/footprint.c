#include "footprint.h"

#include "options.h"

struct footprint footprint;

bool footprint_reserve(size_t bytes) {
    size_t limit = option_get(OPTION_LIMIT);
    size_t resident = relaxed_load(&footprint.resident);
    do {
        if (limit && resident + bytes > limit) {
            return false;
        }
    } while (!atomic_compare_exchange_weak(&footprint.resident, &resident, resident + bytes));
    return true;
}

void footprint_confirm(size_t bytes) {
    relaxed_add(&footprint.charged, bytes);
    peak_raise(&footprint.peak, relaxed_load(&footprint.resident));
}

bool footprint_charge(size_t bytes) {
    if (!bytes) {
        return true;
    }
    bool allowed = footprint_reserve(bytes);
    if (allowed) {
        footprint_confirm(bytes);
    }
    return allowed;
}

void footprint_credit(size_t bytes) {
    relaxed_sub(&footprint.resident, bytes);
}

bool footprint_charge_metadata(size_t bytes) {
    if (!footprint_charge(bytes)) {
        return false;
    }
    relaxed_add(&footprint.metadata, bytes);
    return true;
}

void footprint_credit_metadata(size_t bytes) {
    relaxed_sub(&footprint.metadata, bytes);
    footprint_credit(bytes);
}
