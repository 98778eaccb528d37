// glibc's functions that describe and tune the heap, in glibc's formats.
#include "shim.h"

#include "allocator/process.h"
#include "allocator/stats.h"

#include <errno.h>
#include <malloc.h>
#include <stdio.h>

BND_API int malloc_trim(size_t pad) {
    (void)pad;
    return heap_trim() > 0;
}

BND_API int mallopt(int parameter, int value) {
    if (parameter == M_TRIM_THRESHOLD) {
        char bytes[sizeof "2147483647"];
        snprintf(bytes, sizeof bytes, "%u", (unsigned)value);
        // To glibc a negative threshold is a huge one.
        process_set_option("keep", value < 0 ? "1024T" : bytes);
    }
    return 1;
}

// Like glibc's, the figures leave out the allocator's own records. No block counts as mapped
// apart, so programs that add `hblkhd` to the other fields count nothing twice.
static struct mallinfo2 describe(size_t *peak) {
    bnd_stats stats;
    stats_get(&stats);
    *peak = stats.peak - stats.metadata;
    return (struct mallinfo2){
        .arena = stats.resident - stats.metadata,
        .uordblks = stats.in_use,
        .fordblks = stats.cached + stats.free_resident,
        .fsmblks = stats.cached,
    };
}

BND_API struct mallinfo2 mallinfo2(void) {
    size_t peak = 0;
    return describe(&peak);
}

BND_API struct mallinfo mallinfo(void) {
    size_t peak = 0;
    struct mallinfo2 info = describe(&peak);
    return (struct mallinfo){.arena = (int)info.arena,
                             .uordblks = (int)info.uordblks,
                             .fordblks = (int)info.fordblks,
                             .fsmblks = (int)info.fsmblks};
}

BND_API void malloc_stats(void) {
    size_t peak = 0;
    struct mallinfo2 info = describe(&peak);
    const char *const headings[] = {"Arena 0:", "Total (incl. mmap):"};
    for (size_t index = 0; index < COUNT_OF(headings); index++) {
        fprintf(stderr, "%s\nsystem bytes     = %10zu\nin use bytes     = %10zu\n", headings[index],
                info.arena, info.uordblks);
    }
    fprintf(stderr, "max mmap regions = %10d\nmax mmap bytes   = %10d\n", 0, 0);
}

// Returns how many free blocks the size classes hold.
static size_t print_sizes(FILE *stream) {
    size_t all = 0;
    size_t previous_size = 0;
    bnd_class_stats row;
    for (size_t index = 0; stats_get_class(index, &row); index++) {
        size_t count = (row.bytes.cached + row.bytes.free_resident) / row.block_size;
        if (count) {
            fprintf(stream, "  <size from=\"%zu\" to=\"%zu\" total=\"%zu\" count=\"%zu\"/>\n",
                    previous_size + 1, row.block_size, count * row.block_size, count);
        }
        previous_size = row.block_size;
        all += count;
    }
    return all;
}

BND_API int malloc_info(int options, FILE *stream) {
    if (options) {
        errno = EINVAL;
        return EINVAL;
    }
    fputs("<malloc version=\"1\">\n<heap nr=\"0\">\n<sizes>\n", stream);
    size_t free_blocks = print_sizes(stream);
    fputs("</sizes>\n", stream);
    size_t peak = 0;
    struct mallinfo2 info = describe(&peak);
    for (int whole_process = 0; whole_process <= 1; whole_process++) {
        fprintf(
            stream,
            "<total type=\"fast\" count=\"0\" size=\"0\"/>\n"
            "<total type=\"rest\" count=\"%zu\" size=\"%zu\"/>\n%s"
            "<system type=\"current\" size=\"%zu\"/>\n<system type=\"max\" size=\"%zu\"/>\n"
            "<aspace type=\"total\" size=\"%zu\"/>\n<aspace type=\"mprotect\" size=\"%zu\"/>\n%s",
            free_blocks, info.fordblks,
            whole_process ? "<total type=\"mmap\" count=\"0\" size=\"0\"/>\n" : "", info.arena,
            peak, info.arena, info.arena, whole_process ? "</malloc>\n" : "</heap>\n");
    }
    return 0;
}

ALIAS(__libc_mallopt, mallopt);
ALIAS(__libc_mallinfo, mallinfo);
