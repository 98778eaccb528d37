// Classes and checks that the tests of the object layer and the collector share.
#pragma once

#include <binned/objects.h>
#include <criterion/criterion.h>
#include <errno.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

BND_CLASS(Node, bnd_object, BND_VALUE(int, number, 7), BND_REF(Node, next), BND_REF(Node, other));
BND_CLASS(Leaf, bnd_object, BND_VALUE(long, number));
BND_STRUCT(Slot, BND_VALUE(int, amount, 3), BND_STRING(note), BND_REF(Node, item),
           BND_ARRAY(BND_REF(Node, spares)));
BND_CLASS(Bag, Node, BND_STRING(label, "bag"), BND_WEAK(seen), BND_ARRAY(BND_VALUE(int, numbers)),
          BND_ARRAY(BND_REF(bnd_object, things)), BND_NESTED(Slot, hand),
          BND_ARRAY(BND_NESTED(Slot, slots)), BND_FIXED(2, BND_REF(Node, pair)),
          BND_TRANSIENT(BND_VALUE(int, cache, -1)));

// Its hooks write to `journal`: "B1 " when number 1 begins, "F1 " when it finishes.
BND_CLASS(Witness, Node, BND_VALUE(int, refusals), BND_POINTER(void (*)(Witness *), on_begin));
extern char journal[4096];
__attribute__((format(printf, 1, 2))) void journal_add(const char *format, ...);
Witness *witness_new(int number);

size_t instance_count(const bnd_class *cls);
bnd_gc_stats gc_stats(void);
size_t bytes_in_use(void);
// A list of this many nodes, numbered from the head.
Node *list_new(size_t length);
// Runs one whole cycle in steps.
void cycle_step_through(bnd_cycle_kind kind, uint32_t microseconds);
// Starts a full cycle and steps until it has reached this phase.
void cycle_step_until(bnd_phase phase);
void cycle_step_to_end(void);

// Runs `mistake` in a child process, and returns what it wrote to stderr before it aborted.
const char *last_words(void (*mistake)(void));
// What a report wrote. `report_stream` starts a new one.
FILE *report_stream(void);
const char *report_text(void);

#define assert_contains(text, part)                                           \
    do {                                                                      \
        const char *whole = (text);                                           \
        cr_assert(strstr(whole, part), "\"%s\" is not in:\n%s", part, whole); \
    } while (0)

#define assert_fails_with(error, ...)                                                 \
    do {                                                                              \
        errno = 0;                                                                    \
        bool failed = !(__VA_ARGS__);                                                 \
        int found = errno;                                                            \
        cr_assert(failed &&found == (error), "failed: %d, errno: %d", failed, found); \
    } while (0)

// A test whose body must stop the program with this message.
#define TestStops(suite, name, message)                                 \
    static void suite##_##name##_mistake(void);                         \
    Test(suite, name) {                                                 \
        assert_contains(last_words(suite##_##name##_mistake), message); \
    }                                                                   \
    static void suite##_##name##_mistake(void)

#ifdef __cplusplus
}
#endif
