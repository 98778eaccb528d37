#include "leaks.h"

#include "binary.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

// What the C++ runtime never frees, and the library cannot tell from the program's without symbols:
// the buffers of unsynchronised streams, and a static libstdc++'s reserve for exceptions.
static const char *const RUNTIME_KEEPERS[] = {"std::ios_base::sync_with_stdio",
                                              "_GLOBAL__sub_I_eh_alloc.cc", NULL};

static bool trace_matches(struct trace trace, const char *const *patterns) {
    for (size_t i = 0; i < trace.count; i++) {
        if (caller_matches(trace.callers[i], patterns)) {
            return true;
        }
    }
    return false;
}

// glibc frees its tables of exit handlers only after the profile is written. Without its debug
// information, the function that makes them has no name.
static bool leak_is_exit_table(const struct entry *leak) {
    enum { TABLE_SIZE = 1040 };
    const struct caller *maker = leak->trace.count ? leak->trace.callers[0] : NULL;
    return maker && leak->now.bytes == TABLE_SIZE * leak->now.blocks && maker->library &&
           text_starts_with(maker->library, "libc.so") &&
           (!maker->function || strcmp(maker->function, "__new_exitfn") == 0);
}

void leaks_amount_write(struct amounts amounts, FILE *stream) {
    fprintf(stream, "%.0f byte%s in %.0f block%s", amounts.bytes, amounts.bytes == 1 ? "" : "s",
            amounts.blocks, amounts.blocks == 1 ? "" : "s");
}

struct amounts leaks_list(const struct snapshot *snapshot, const char *const *ignored,
                          FILE *stream) {
    struct groups groups = groups_make(snapshot->entries, BY_STACK, RANK_GROWTH);
    struct entry total = {0};
    for (size_t i = 0; i < groups.count; i++) {
        const struct entry *leak = &groups.items[i].sum;
        if (leak_is_exit_table(leak) || trace_matches(leak->trace, RUNTIME_KEEPERS) ||
            trace_matches(leak->trace, ignored)) {
            continue;
        }
        if (total.now.blocks == 0) {
            const char *program = snapshot->profile.program;
            text_line_write(stream, "Still allocated at the exit of %s, process %" PRIu64 ":",
                            program ? program : "?", snapshot->profile.process);
            fputc('\n', stream);
        }
        leaks_amount_write(leak->now, stream);
        fputc('\n', stream);
        trace_write(leak->trace, "    ", stream);
        fputc('\n', stream);
        entry_add(&total, leak);
    }
    free(groups.items);
    return total.now;
}

bool leaks_are_hidden(const struct snapshot *snapshot) {
    const char *program = snapshot->profile.program, *reason = NULL;
    struct binary *binary =
        program && !snapshot->profile.record_count ? binary_open(program, &reason) : NULL;
    bool hidden = binary && binary_defines(binary, "malloc");
    binary_close(binary);
    return hidden;
}
