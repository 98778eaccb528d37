// An object with a page to itself is protected, so any access faults. In any other, the class id is
// flagged, which every call checks, and the body is filled with a pointer into a trap area whose
// pages stand for classes. The fault handler names the class either way.
#include "gc/quarantine.h"

#include "gc/sweep.h"
#include "objects/bin.h"
#include "objects/object.h"

#include <signal.h>
#include <sys/mman.h>

enum {
    CAPACITY = 64 * KIB, // objects
    MOST_BYTES = 64 * MIB,
    TRAP_CLASSES = 4096,
    TRAP_BYTES_PER_CLASS = 4 * KIB,
    TRAP_BYTES = TRAP_CLASSES * TRAP_BYTES_PER_CLASS,
};

struct inmate {
    bnd_object *object;
    uint32_t class_id; // since the header may be protected
};

static struct {
    struct inmate *ring;
    size_t oldest, end; // positions, which only grow
    size_t bytes;
    char *trap;
    struct sigaction program_action; // for faults that are not ours
} quarantine;

static void fault_explain(int number, siginfo_t *info, void *context) {
    (void)context;
    uintptr_t address = (uintptr_t)info->si_addr;
    if (address - (uintptr_t)quarantine.trap < TRAP_BYTES) {
        size_t class_id = (address - (uintptr_t)quarantine.trap) / TRAP_BYTES_PER_CLASS;
        object_fail_stale((uint32_t)class_id, "the program");
    }
    for (size_t at = quarantine.oldest; at < quarantine.end; at++) {
        const struct inmate *inmate = &quarantine.ring[at % CAPACITY];
        if (address - (uintptr_t)inmate->object < chunk_of(inmate->object)->slot_size) {
            object_fail_stale(inmate->class_id, "the program");
        }
    }
    sigaction(number, &quarantine.program_action, NULL); // and the access faults again
    if (info->si_code <= SI_USER) {
        raise(number);
    }
}

static bool quarantine_open(void) {
    if (!quarantine.trap) {
        char *trap = mmap(NULL, TRAP_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (trap == MAP_FAILED) {
            return false;
        }
        quarantine.trap = trap;
        struct sigaction action = {.sa_sigaction = fault_explain,
                                   .sa_flags = SA_SIGINFO | SA_ONSTACK};
        sigaction(SIGSEGV, &action, &quarantine.program_action);
    }
    if (!quarantine.ring) {
        quarantine.ring = bnd_malloc(CAPACITY * sizeof *quarantine.ring);
    }
    return quarantine.ring;
}

static uintptr_t poison_for(uint32_t class_id) {
    return (uintptr_t)quarantine.trap +
           (class_id < TRAP_CLASSES ? class_id : 0) * TRAP_BYTES_PER_CLASS;
}

static bool chunk_is_fenced(const struct chunk *chunk) {
    return chunk->bin && chunk->bin->fenced;
}

static void slot_free(struct spot spot) {
    *spot_word(spot, BITMAP_FREE) |= bit_at(spot.bit);
    heap.fenced -= chunk_is_fenced(spot.chunk);
}

// The oldest stays for as long as the kernel refuses to make its page usable again.
static bool inmate_release(void) {
    struct inmate inmate = quarantine.ring[quarantine.oldest % CAPACITY];
    struct spot spot = spot_of(inmate.object);
    size_t size = spot.chunk->slot_size;
    if (chunk_is_fenced(spot.chunk) && mprotect(inmate.object, size, PROT_READ | PROT_WRITE)) {
        return false;
    }
    quarantine.oldest++;
    const uintptr_t *words = (const uintptr_t *)inmate.object;
    for (size_t word = 1; word < size / sizeof *words; word++) {
        if (words[word] != poison_for(inmate.class_id)) {
            object_fail_stale(inmate.class_id, "an earlier write");
        }
    }
    quarantine.bytes -= size;
    annex_find(spot)->quarantined &= ~bit_at(spot.bit);
    slot_free(spot);
    sweep_settle(spot.chunk);
    return true;
}

static void inmate_admit(struct spot spot) {
    bnd_object *object = chunk_object(spot.chunk, spot.word, spot.bit);
    size_t size = spot.chunk->slot_size;
    uint32_t class_id = object->bnd_header.class_id;
    while (quarantine.end - quarantine.oldest == CAPACITY || quarantine.bytes > MOST_BYTES) {
        if (!inmate_release()) {
            slot_free(spot);
            return;
        }
    }
    quarantine.ring[quarantine.end++ % CAPACITY] = (struct inmate){object, class_id};
    quarantine.bytes += size;
    annex_find(spot)->quarantined |= bit_at(spot.bit);
    object->bnd_header.class_id |= CLASS_ID_POISONED;
    object->bnd_header.flags |= BND_BEGIN_DESTROYED | BND_FINISH_DESTROYED;
    uintptr_t *words = (uintptr_t *)object;
    for (size_t word = 1; word < size / sizeof *words; word++) {
        words[word] = poison_for(class_id);
    }
    if (chunk_is_fenced(spot.chunk)) {
        mprotect(object, size, PROT_NONE);
    }
}

void quarantine_add(struct chunk *chunk, size_t word, uint64_t dead) {
    bool has_room = heap.verify && quarantine_open() && annex_make((struct spot){chunk, word, 0});
    for (; dead; dead &= dead - 1) {
        (has_room ? inmate_admit : slot_free)((struct spot){chunk, word, bits_lowest(dead)});
    }
}

bool quarantine_empty(void) {
    while (quarantine.oldest < quarantine.end) {
        if (!inmate_release()) {
            return false;
        }
    }
    bnd_free(quarantine.ring);
    quarantine.ring = NULL;
    return true;
}
