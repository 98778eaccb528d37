#include "support.h"

#include <binned/arena.h>

Test(arena, starts_zeroed_and_counts_in_the_statistics) {
    bnd_arena arena = {0};
    cr_assert_not_null(bnd_arena_alloc(&arena, 0));
    cr_assert_not_null(bnd_arena_alloc(&arena, 3 * MIB));
    cr_assert_eq(bnd_arena_used(&arena), 3 * MIB);
    cr_assert_geq(heap_in_use(), bnd_arena_held(&arena));
    bnd_arena_destroy(&arena);
    cr_assert_eq(heap_in_use() + bnd_arena_held(&arena) + bnd_arena_used(&arena), 0);
}

Test(arena, typed_blocks_are_zeroed_and_aligned) {
    typedef struct {
        _Alignas(256) char bytes[256];
    } Wide;
    bnd_arena arena = {0};
    memset(bnd_arena_alloc(&arena, 2000), 1, 2000);
    bnd_arena_reset(&arena);
    const Wide *wide = bnd_arena_array(&arena, Wide, 3);
    cr_assert_eq((uintptr_t)wide % 256, 0);
    cr_assert_null(memchr(wide, 1, 3 * sizeof *wide));
}

Test(arena, takes_any_alignment) {
    bnd_arena arena = {0};
    for (size_t alignment = 1; alignment <= 16 * MIB; alignment *= 2) {
        char *block = bnd_arena_alloc_aligned(&arena, 3, alignment);
        cr_assert(block && (uintptr_t)block % alignment == 0);
    }
    cr_assert_eq((uintptr_t)bnd_arena_alloc_aligned(&arena, 1, 3000) % 4096, 0);
    cr_assert_not_null(bnd_arena_alloc_aligned(&arena, 1, 0));
}

Test(arena, refuses_what_overflows) {
    bnd_arena arena = {0};
    for (size_t used = 0; used < 32; used += 16) {
        for (size_t size = SIZE_MAX; size > MIB * MIB * 64; size -= size / 3) {
            assert_refused(bnd_arena_alloc(&arena, size), ENOMEM);
            assert_refused(bnd_arena_alloc_aligned(&arena, 1, size), ENOMEM);
            assert_refused(bnd_arena_array(&arena, double, size), ENOMEM);
        }
        assert_refused(bnd_arena_array(&arena, double, SIZE_MAX / 8 + 2), ENOMEM);
        cr_assert_eq(bnd_arena_used(&arena), used);
        cr_assert_not_null(bnd_arena_alloc(&arena, 16));
    }
}

Test(arena, stops_at_the_limit_and_recovers) {
    cr_assert(bnd_option_set("limit", "8M"));
    bnd_arena arena = {0};
    while (bnd_arena_alloc(&arena, 1000)) {
    }
    cr_assert(errno == ENOMEM && bnd_arena_used(&arena) > 7 * MIB);
    cr_assert_lt(bnd_arena_used(&arena), 8 * MIB);
    bnd_arena_reset(&arena);
    cr_assert_not_null(bnd_arena_alloc(&arena, 6 * MIB), "its own spare chunks make way");
}

static void fill(bnd_arena *arena, size_t total, size_t size) {
    for (size_t done = 0; done < total; done += size) {
        cr_assert_not_null(bnd_arena_alloc(arena, size));
    }
}

Test(arena, wastes_little_at_any_size) {
    for (size_t size = 160; size < MIB; size = size / 32 * 48) {
        bnd_arena arena = {0};
        fill(&arena, 8 * MIB, size);
        cr_assert_lt(bnd_arena_held(&arena), bnd_arena_used(&arena) / 20 * 21, "size %zu", size);
        bnd_arena_destroy(&arena);
    }
}

Test(arena, keeps_chunks_in_steady_use) {
    bnd_arena arena = {0};
    fill(&arena, MIB, 10000);
    size_t held = bnd_arena_held(&arena);
    for (int frame = 0; frame < 100; frame++) {
        bnd_arena_reset(&arena);
        cr_assert_eq(bnd_arena_held(&arena), held);
        fill(&arena, MIB, 10000);
    }
    bnd_arena_reset(&arena);
    bnd_arena_trim(&arena);
    cr_assert_leq(bnd_arena_held(&arena), 16 * KIB);
}

Test(arena, small_frames_come_to_lie_in_one_chunk) {
    bnd_arena arena = {0};
    fill(&arena, 40000, 80);
    for (int frame = 0; frame < 40; frame++) {
        bnd_arena_reset(&arena);
        const char *first = bnd_arena_alloc(&arena, 80);
        fill(&arena, 40000 - 160, 80);
        cr_assert_eq(bnd_arena_alloc(&arena, 80), first + 40000 - 80);
    }
    cr_assert_lt(bnd_arena_held(&arena), 48 * KIB);
}

Test(arena, gives_back_what_a_peak_left_idle) {
    for (int way = 0; way < 4; way++) {
        bnd_arena arena = {0};
        bnd_mark start = bnd_arena_mark(&arena);
        fill(&arena, 16 * MIB, way & 1 ? 16 * MIB : 4000);
        for (int frame = 0; frame < 32; frame++) {
            way & 2 ? bnd_arena_reset(&arena) : bnd_arena_rollback(start);
            fill(&arena, 100, 100);
        }
        cr_assert_lt(heap_in_use(), 16 * KIB, "way %d", way);
        bnd_arena_destroy(&arena);
    }
}

Test(arena, holds_text_of_any_length) {
    bnd_arena arena = {0};
    cr_assert_str_eq(bnd_arena_strdup(&arena, ""), "");
    for (int width = 250; width < 260; width++) {
        const char *text = bnd_arena_printf(&arena, "%*d", width, 7);
        cr_assert(strlen(text) == (size_t)width && text[width - 1] == '7');
    }
}

static int leave_early(bnd_arena *arena) {
    for (;;) {
        BND_ARENA_SCOPE(arena);
        fill(arena, MIB, 1000);
        return 1;
    }
}

Test(scope, ends_on_every_way_out_and_leaves_no_records) {
    bnd_arena arena = {0};
    cr_assert(leave_early(&arena) && bnd_arena_used(&arena) == 0);
    for (int turn = 0; turn < 10000; turn++) {
        bnd_arena_new(&arena, double);
        BND_ARENA_SCOPE(&arena);
        bnd_arena_alloc(&arena, 100);
    }
    cr_assert_eq(bnd_arena_used(&arena), 10000 * sizeof(double));
    cr_assert_null(arena.bnd_cuts);
}
