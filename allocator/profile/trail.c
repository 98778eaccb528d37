#include "trail.h"

#include "allocator/os.h"
#include "libunwind.h"
#include "modules.h"

#include <string.h>

#define SET_BITS 13
#define WAYS 4
#define ADDRESS_BITS 47
#define END_BITS 17
#define BP_SAVED_BITS 8

// A frame_rule in one word, so that threads can share it without a lock. All zero is no rule.
union rule {
    uint64_t word;
    struct {
        uint64_t end : END_BITS;
        uint64_t bp_saved : BP_SAVED_BITS;
        uint64_t kind : 2;
        uint64_t is_own : 1;                    // the code is Binned's
        uint64_t tag : ADDRESS_BITS - SET_BITS; // the rest of the address
    };
};

static struct {
    _Atomic uint64_t (*sets)[WAYS];
    _Atomic size_t overlaps; // of modules, when they were last forgotten
} rules;

bool trail_prepare(void) {
    rules.sets = store_allocate(sizeof *rules.sets << SET_BITS);
    return rules.sets;
}

static NOINLINE union rule rule_learn(uintptr_t address, _Atomic uint64_t *set) {
    struct frame_rule learned = libunwind_learn(address);
    union rule rule = {0};
    rule.end = learned.end & ((1U << END_BITS) - 1);
    rule.bp_saved = learned.bp_saved & ((1U << BP_SAVED_BITS) - 1);
    rule.kind = rule.end == learned.end && rule.bp_saved == learned.bp_saved ? learned.kind & 3
                                                                             : FRAME_UNUSUAL;
    rule.is_own = modules_hold_own_code(address);
    rule.tag = address >> SET_BITS & ((1ULL << (ADDRESS_BITS - SET_BITS)) - 1);
    // No rule moves, since that could bring back one that another thread has just forgotten.
    size_t way = 0;
    while (way < WAYS && relaxed_load(&set[way])) {
        way++;
    }
    relaxed_store(&set[way < WAYS ? way : hash_add(0, os_nanoseconds()) % WAYS], rule.word);
    return rule;
}

INLINE union rule rule_for(uintptr_t address) {
    _Atomic uint64_t *set = rules.sets[address % (1U << SET_BITS)];
    for (size_t way = 0; way < WAYS; way++) {
        union rule rule = {relaxed_load(&set[way])};
        if (likely((uint64_t)rule.tag == address >> SET_BITS)) {
            return rule;
        }
    }
    return rule_learn(address, set);
}

static NOINLINE void rules_forget(struct trail *trail, size_t overlaps) {
    trail->depth = 0;
    trail->overlaps = overlaps;
    if (rules.overlaps != overlaps) {
        for (size_t set = 0; set < 1U << SET_BITS; set++) {
            for (size_t way = 0; way < WAYS; way++) {
                relaxed_store(&rules.sets[set][way], 0);
            }
        }
        rules.overlaps = overlaps;
    }
}

// These are other functions' frames, which no sanitizer expects to be read.
__attribute__((no_sanitize("address", "thread"))) static inline uintptr_t word_at(uintptr_t slot) {
    return *(const uintptr_t *)slot;
}

// Returns where `bp` was read from, or 0.
INLINE uintptr_t frame_step(struct frame *frame, union rule rule) {
    frame->sp = (rule.kind == FRAME_FROM_SP ? frame->sp : frame->bp) + rule.end * sizeof(void *);
    frame->address = word_at(frame->sp - sizeof(void *));
    uintptr_t bp_slot = rule.bp_saved ? frame->sp - rule.bp_saved * sizeof(void *) : 0;
    frame->bp = bp_slot ? word_at(bp_slot) : frame->bp;
    return bp_slot;
}

// The first step after `at`, and before `end`, that the stack no longer has; or `end`. Each step
// that holds proves where the next lies, so nothing but live frames is read.
INLINE size_t first_changed(const struct trail *trail, size_t at, size_t end) {
    for (at++; at < end; at++) {
        const struct trail_step *step = &trail->steps[at];
        if (word_at(step->frame.sp - sizeof(void *)) != step->frame.address ||
            (step->bp_slot && word_at(step->bp_slot) != step->frame.bp)) {
            break;
        }
    }
    return at;
}

// Whether the trail has this frame and the `wanted` - 1 outside it. Moves `*at` on to the frame's
// step, or past those that are of no more use.
INLINE bool trail_joins(const struct trail *trail, struct frame frame, size_t wanted, size_t *at) {
    while (*at < TRAIL_ROOM && trail->steps[*at].frame.sp < frame.sp) {
        ++*at;
    }
    const struct trail_step *step = &trail->steps[*at];
    if (*at == TRAIL_ROOM || step->frame.sp != frame.sp || step->frame.address != frame.address ||
        (step->needs_bp && step->frame.bp != frame.bp)) {
        return false;
    }
    size_t end = min_size(*at + wanted, TRAIL_ROOM);
    size_t changed = first_changed(trail, *at, end);
    // There must be room for the new frames inside it.
    if (changed == end && (trail->is_whole || end - *at == wanted) && *at + wanted >= STACK_DEPTH) {
        return true;
    }
    *at = changed;
    return false;
}

// Puts the fresh frames inside the step `at`.
INLINE void trail_extend(struct trail *trail, size_t at, size_t count) {
    const struct trail_step *fresh = trail->fresh;
    for (; count--; at--) {
        struct trail_step *outer = at < TRAIL_ROOM ? &trail->steps[at] : NULL;
        struct trail_step *step = &trail->steps[at - 1];
        uintptr_t bp_slot = fresh[count].bp_slot;
        bool outer_needs_bp = outer && outer->needs_bp;
        if (outer) {
            outer->bp_slot = outer_needs_bp ? bp_slot : 0;
        }
        step->frame = fresh[count].frame;
        step->needs_bp = fresh[count].needs_bp || (outer_needs_bp && !bp_slot);
        trail->shown[at - 1] = unlikely(trail->overlaps)
                                   ? modules_shown_address(step->frame.address)
                                   : step->frame.address;
        step->hash = trace_hash_extend(outer ? outer->hash : 0, trail->shown[at - 1]);
    }
    trail->depth = TRAIL_ROOM - at;
}

INLINE void trail_read(const struct trail *trail, struct trace *trace) {
    size_t start = TRAIL_ROOM - trail->depth;
    trace->depth = min_size(trail->depth, STACK_DEPTH);
    trace->hash = trail->steps[start].hash;
    if (trail->depth > STACK_DEPTH) {
        uint64_t factor = TRACE_HASH_BASE;
        for (size_t power = 1; power < STACK_DEPTH; power *= 2) {
            factor *= factor;
        }
        trace->hash -= trail->steps[start + STACK_DEPTH].hash * factor;
    }
    size_t size = trace->depth * sizeof *trace->frames;
    // Keeps the compiler from choosing a string instruction, which is slow to start.
    __asm__("" : "+r"(size));
    memcpy(trace->frames, &trail->shown[start], size);
}

bool trail_follow(struct trail *trail, const struct frame *innermost, struct trace *trace) {
    if (unlikely(!libunwind_can_teach())) {
        return false;
    }
    size_t overlaps = modules_overlap_count();
    if (unlikely(trail->overlaps != overlaps)) {
        rules_forget(trail, overlaps);
    }
    struct frame from = *innermost;
    union rule rule = rule_for(from.address);
    for (; rule.is_own && rule.kind >= FRAME_FROM_SP; rule = rule_for(from.address)) {
        frame_step(&from, rule);
    }
    size_t at = TRAIL_ROOM - trail->depth;
    size_t count = 0;
    while (!trail_joins(trail, from, STACK_DEPTH - count, &at)) {
        rule = count ? rule_for(from.address) : rule;
        if (unlikely(rule.kind == FRAME_UNUSUAL)) {
            return false;
        }
        struct trail_step *step = &trail->fresh[count++];
        *step = (struct trail_step){.frame = from, .needs_bp = rule.kind == FRAME_FROM_BP};
        if (rule.kind != FRAME_OUTERMOST) {
            step->bp_slot = frame_step(&from, rule);
        }
        if (rule.kind == FRAME_OUTERMOST || !from.address || count == STACK_DEPTH) {
            trail->is_whole = rule.kind == FRAME_OUTERMOST;
            at = TRAIL_ROOM;
            break;
        }
    }
    trail_extend(trail, at, count);
    trail_read(trail, trace);
    return true;
}
