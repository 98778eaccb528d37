// However many copies of the allocator a process has, they share blocks, statistics and limit.
#include "subject.h"

#define VIEW OBJECTS "/programs/heap_view.c.o "
#define ARCHIVE BUILD_DIR "/libbinned.a "
#define LIBRARY BUILD_DIR "/libbinned.so"

static void link_plugins(void) {
    must(C_COMPILER " -shared " VIEW LINK_BUILT "-lbinned -o dynamic.so");
    must(C_COMPILER " -shared " VIEW ARCHIVE "-o exported.so");
    must(C_COMPILER " -shared " VIEW ARCHIVE "-Wl,--exclude-libs,ALL -o hidden.so");
    must("cp hidden.so hidden2.so");
}

TestSuite(one_heap, .init = link_plugins);

static void link_program(const char *libraries) {
    must(C_COMPILER " " OBJECTS "/programs/one_heap.c.o " LINK_BUILT "%s -o one_heap", libraries);
}

static void expect_one_heap(const char *preload, const char *ways) {
    const char *command = text("BINNED_STATS=on LD_PRELOAD=%s ./one_heap %s", preload, ways);
    struct shell_result result = shell("%s", command);
    output_of_success(result, command);
    cr_assert_eq(occurrences(result.err, STATS_HEADING), 1, "%s\n%s", command, result.err);
}

static void expect_one_heap_with_and_without_preload(const char *ways) {
    expect_one_heap("", ways);
    expect_one_heap(SHIM, text("%s malloc", ways));
}

Test(one_heap, plugins_alone) {
    link_program("");
    FOR_WORDS(ways, LIBRARY " ./hidden.so ./exported.so ./dynamic.so",
              "./hidden.so ./hidden2.so " LIBRARY, "./exported.so ./dynamic.so ./hidden.so") {
        expect_one_heap_with_and_without_preload(ways);
    }
}

Test(one_heap, the_first_plugin_is_closed) {
    link_program("");
    FOR_WORDS(first, LIBRARY, "./dynamic.so", "./hidden.so") {
        expect_one_heap_with_and_without_preload(text("%s close ./hidden2.so " LIBRARY, first));
    }
}

Test(one_heap, the_program_links_the_allocator) {
    FOR_WORDS(libraries, VIEW "-lbinned", VIEW ARCHIVE, VIEW ARCHIVE "-rdynamic") {
        link_program(libraries);
        expect_one_heap_with_and_without_preload("linked ./hidden.so " LIBRARY);
        expect_one_heap_with_and_without_preload("./hidden.so ./dynamic.so linked");
    }
}

Test(one_heap, the_program_links_the_shim_in_either_order) {
    FOR_WORDS(libraries, VIEW "-lbinned-malloc", VIEW "-lbinned -lbinned-malloc",
              VIEW "-lbinned-malloc -lbinned", VIEW ARCHIVE "-lbinned-malloc",
              VIEW "-lbinned-malloc " ARCHIVE) {
        link_program(libraries);
        FOR_WORDS(preload, "", SHIM) {
            expect_one_heap(preload, "linked malloc ./hidden.so " LIBRARY);
        }
    }
}

// Too late to become malloc, but its bnd_ functions work.
Test(one_heap, the_shim_is_loaded_late) {
    link_program(VIEW ARCHIVE);
    expect_one_heap("", "linked " SHIM);
}

Test(one_heap, the_program_is_wholly_static) {
    must(C_COMPILER " -static " OBJECTS "/programs/one_heap.c.o " VIEW ARCHIVE "-o one_heap");
    expect_one_heap("", "linked");
}
