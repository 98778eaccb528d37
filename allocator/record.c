#include "record.h"

#include "footprint.h"
#include "list.h"

// A sheet is 64 cache lines, so one word says which of them are free.
#define SHEET_SIZE RECORD_MAX
#define SHEET_LINES (SHEET_SIZE / CACHE_LINE)
#define CHUNK_SIZE (256 * KIB)
_Static_assert(SHEET_LINES == WORD_BITS, "a sheet's state is one word");

struct sheet {
    struct link link;    // unless the sheet is full
    uint64_t free_lines; // a bit each
    bool resident;
};

// Each shard of the threads has its own.
LARGE struct records {
    _Alignas(CACHE_LINE) struct lock lock;
    uint64_t runs;     // bit n: by_run[n] may hold a sheet
    struct link *cold; // empty sheets with no memory behind them
} record_shards[SHARD_LIMIT];
// Sheets whose longest free run is n + 1 lines. Apart from the locks, which every fork writes to.
LARGE struct link *record_sheets_by_run[SHARD_LIMIT][SHEET_LINES];
static _Atomic uint64_t shards_with_chunks; // a bit each

// Stands in the first lines of its own first sheet.
struct chunk {
    struct sheet sheets[CHUNK_SIZE / SHEET_SIZE];
    size_t shard;
};
_Static_assert(sizeof(struct chunk) < SHEET_SIZE, "the first sheet has room left");

static struct chunk *chunk_of(const void *address) {
    return (struct chunk *)align_down((uintptr_t)address, CHUNK_SIZE);
}

static uintptr_t sheet_start(const struct sheet *sheet) {
    return (uintptr_t)chunk_of(sheet) + (size_t)(sheet - chunk_of(sheet)->sheets) * SHEET_SIZE;
}

// For a word that is not zero.
static size_t longest_run(uint64_t bits) {
    size_t longest = 1;
    while (bits) {
        bits >>= lowest_bit(bits);
        size_t run = ~bits ? lowest_bit(~bits) : WORD_BITS;
        longest = max_size(longest, run);
        bits &= bits + 1;
    }
    return longest;
}

// The first of `count` set bits in a row.
static size_t run_start(uint64_t bits, size_t count) {
    for (size_t covered = 1; covered < count;) {
        size_t step = min_size(covered, count - covered);
        bits &= bits >> step;
        covered += step;
    }
    return lowest_bit(bits);
}

static void sheet_refile(struct sheet *sheet, uint64_t free_lines) {
    if (sheet->free_lines) {
        list_remove(&sheet->link);
    }
    sheet->free_lines = free_lines;
    if (free_lines) {
        size_t run = longest_run(free_lines) - 1;
        size_t shard = chunk_of(sheet)->shard;
        list_push(&record_sheets_by_run[shard][run], &sheet->link);
        record_shards[shard].runs |= 1ULL << run;
    }
}

static bool chunk_add(size_t shard) {
    if (!footprint_charge_metadata(SHEET_SIZE)) {
        return false;
    }
    struct chunk *chunk = os_map_metadata(CHUNK_SIZE, CHUNK_SIZE);
    if (!chunk) {
        footprint_credit_metadata(SHEET_SIZE);
        return false;
    }
    chunk->shard = shard;
    atomic_fetch_or_explicit(&shards_with_chunks, 1ULL << shard, memory_order_relaxed);
    for (size_t index = COUNT_OF(chunk->sheets) - 1; index > 0; index--) {
        chunk->sheets[index].free_lines = ~0ULL;
        list_push(&record_shards[shard].cold, &chunk->sheets[index].link);
    }
    chunk->sheets[0].resident = true;
    sheet_refile(&chunk->sheets[0], ~0ULL << (align_up(sizeof *chunk, CACHE_LINE) / CACHE_LINE));
    return true;
}

static struct sheet *sheet_with_run(size_t shard, size_t lines) {
    struct records *records = &record_shards[shard];
    do {
        for (uint64_t runs; (runs = records->runs & (~0ULL << (lines - 1)));) {
            struct link *first = record_sheets_by_run[shard][lowest_bit(runs)];
            if (first) {
                return CONTAINER_OF(first, struct sheet, link);
            }
            records->runs &= ~(1ULL << lowest_bit(runs));
        }
    } while (!records->cold && chunk_add(shard));
    if (!records->cold || !footprint_charge_metadata(SHEET_SIZE)) {
        return NULL;
    }
    struct sheet *sheet = CONTAINER_OF(records->cold, struct sheet, link);
    sheet->resident = true;
    return sheet;
}

void *record_allocate(size_t shard, size_t size) {
    size_t lines = align_up(size, CACHE_LINE) / CACHE_LINE;
    void *record = NULL;
    lock_acquire(&record_shards[shard].lock);
    struct sheet *sheet = sheet_with_run(shard, lines);
    if (sheet) {
        size_t first = run_start(sheet->free_lines, lines);
        sheet_refile(sheet, sheet->free_lines & ~bit_range(first, first + lines - 1));
        record = (void *)(sheet_start(sheet) + first * CACHE_LINE);
    }
    lock_release(&record_shards[shard].lock);
    return record;
}

void record_free(void *record, size_t size) {
    size_t shard = chunk_of(record)->shard;
    size_t offset = (uintptr_t)record % SHEET_SIZE;
    struct sheet *sheet = &chunk_of(record)->sheets[(uintptr_t)record % CHUNK_SIZE / SHEET_SIZE];
    lock_acquire(&record_shards[shard].lock);
    sheet_refile(sheet, sheet->free_lines |
                            bit_range(offset / CACHE_LINE, (offset + size - 1) / CACHE_LINE));
    lock_release(&record_shards[shard].lock);
}

static bool sheet_is_empty(const struct sheet *sheet) {
    return !~sheet->free_lines;
}

// Releases the whole kernel pages in the run of empty sheets around one, and files them as cold.
static size_t release_around(struct sheet *sheet) {
    struct chunk *chunk = chunk_of(sheet);
    struct sheet *first = sheet;
    struct sheet *end = sheet;
    // The first sheet holds the chunk's header, so it is never empty.
    while (sheet_is_empty(first - 1)) {
        first--;
    }
    while (end < chunk->sheets + COUNT_OF(chunk->sheets) && sheet_is_empty(end)) {
        end++;
    }
    os_discard(range_inner((struct range){sheet_start(first), sheet_start(end - 1) + SHEET_SIZE},
                           os_page_size));
    size_t released = 0;
    for (sheet = first; sheet < end; sheet++) {
        if (sheet->resident) {
            sheet->resident = false;
            list_remove(&sheet->link);
            list_push(&record_shards[chunk->shard].cold, &sheet->link);
            released += SHEET_SIZE;
        }
    }
    return released;
}

size_t record_release(void) {
    size_t released = 0;
    for (uint64_t shards = relaxed_load(&shards_with_chunks); shards; shards &= shards - 1) {
        size_t shard = lowest_bit(shards);
        lock_acquire(&record_shards[shard].lock);
        for (struct link *empty; (empty = record_sheets_by_run[shard][SHEET_LINES - 1]);) {
            released += release_around(CONTAINER_OF(empty, struct sheet, link));
        }
        lock_release(&record_shards[shard].lock);
    }
    footprint_credit_metadata(released);
    return released;
}

void record_visit_locks(lock_visitor *visit) {
    for (size_t shard = 0; shard < SHARD_LIMIT; shard++) {
        visit(&record_shards[shard].lock);
    }
}
