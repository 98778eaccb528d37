// The reflection workloads. The file that includes this has defined class_add(name),
// class_is_found(name), fields_new(count), field_set_and_get(object, name, value) and FIELD_NAME,
// a format for a field's number.
#pragma once

#include "harness.h"

#include <stdio.h>

enum { LOOKUPS = 2 * MEGA, NAME_SIZE = 32 };

static char lookup_names[MANY_CLASSES][NAME_SIZE];

// Counts are powers of two, so this visits every name, out of order.
static const char *lookup_name(size_t turn, size_t count) {
    return lookup_names[turn * 769 & (count - 1)];
}

static double class_lookups(size_t count) {
    for (size_t index = 0; index < count; index++) {
        snprintf(lookup_names[index], NAME_SIZE, "ClassNumber%zu", index);
        class_add(lookup_names[index]);
    }
    double started = nanoseconds_now();
    for (size_t turn = 0; turn < LOOKUPS; turn++) {
        require(class_is_found(lookup_name(turn, count)), "a class was lost");
    }
    return (nanoseconds_now() - started) / LOOKUPS;
}

static double field_lookups(size_t count) {
    for (size_t index = 0; index < count; index++) {
        snprintf(lookup_names[index], NAME_SIZE, FIELD_NAME, index);
    }
    void *object = fields_new(count);
    double started = nanoseconds_now();
    for (int turn = 0; turn < LOOKUPS; turn++) {
        require(field_set_and_get(object, lookup_name((size_t)turn, count), turn) == turn,
                "a field was lost");
    }
    return (nanoseconds_now() - started) / LOOKUPS;
}

#define REFLECTION_WORKLOADS                                                                      \
    {"class-of-few", class_lookups, FEW_CLASSES}, {"class-of-many", class_lookups, MANY_CLASSES}, \
        {"field-of-few", field_lookups, FEW_FIELDS}, {                                            \
        "field-of-many", field_lookups, MANY_FIELDS                                               \
    }
