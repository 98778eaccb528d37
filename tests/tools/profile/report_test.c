// binned report, on stored files and on profiles of programs whose heaps are known.
#include "profiled.h"

#define EXACT BINNED " profile --exact -o heap -- "
#define HOLDER PROGRAM_SOURCE("holder.c")
#define STORED "'" FIXTURES "/v1.heap'"

static const char *top_site(const char *report) {
    return first_row(report, "Call sites by live bytes", "Call site");
}

Test(report, names_function_file_and_line_through_inlined_calls) {
    const char *programs[] = {PROFILED("holder"), PROFILED("holder-fixed")};
    for (size_t i = 0; i < 2; i++) {
        const char *report =
            shell(EXACT "%s hold 2048 && " BINNED " report heap --stacks", programs[i]).out;
        expect_text(top_site(report), "1.95 MiB");
        expect_text(top_site(report), " 2048  xmalloc at ");
        expect_text(top_site(report), place_of(HOLDER, "// in the wrapper"));
        expect_text(report, place_of(HOLDER, "// from main"));
        expect_text(report, " 1  thread_hold at "); // not strdup
        expect_text(report, "counted exactly");
    }
    expect_text(top_site(shell(BINNED " report --skip 'x*alloc' heap").out),
                place_of(HOLDER, "// the batch"));
}

Test(report, demangles_and_looks_past_the_standard_library) {
    const char *report =
        shell(EXACT PROFILED("shelves") " leak && " BINNED " report --stacks heap").out;
    expect_text(report, " 1  store::Shelf<int>::fill(unsigned int) at ");
    expect_text(report, "std::vector<int, std::allocator<int> >::resize(unsigned long) at ");
    expect_no_text(report, "_ZN");
}

Test(report, names_the_code_of_an_unloaded_plugin) {
    expect_text(shell(EXACT PROFILED("holder") " plugin " PROFILED("plugin.so") " && " BINNED
                                                                                " report heap")
                    .out,
                place_of(PROGRAM_SOURCE("plugin.c"), "// in the plugin"));
}

Test(report, estimates_a_sampled_heap_as_it_does_jemallocs) {
    const char *runs[] = {
        BINNED " profile --rate '16 KiB' -o heap --",
        "MALLOC_CONF=prof:true,prof_final:true,lg_prof_sample:14,prof_prefix:heap "
        "LD_PRELOAD=libjemalloc.so.2"};
    for (size_t i = 0; i < 2; i++) {
        const char *report =
            shell("rm -f heap*; %s " PROFILED("holder") " hold 65536 && " BINNED
                                                        " report $(ls heap* | head -1)",
                  runs[i])
                .out;
        cr_expect_float_eq(atof(top_site(report)), 64, 8, "%s", report); // 8 standard deviations
        expect_text(top_site(report), place_of(HOLDER, "// in the wrapper"));
        expect_text(report, "samples, one in 16.0 KiB");
    }
}

Test(report, growth_is_found_across_runs_and_falls_are_negative) {
    shell(EXACT PROFILED(
        "holder") " hold 100 && for end in '' .json; do mv heap$end old$end; done; " EXACT
              PROFILED("holder") " hold 2148");
    const char *report = shell(BINNED " report --base old heap").out;
    expect_text(first_row(report, "Growth by call site", "Call site"),
                "+1.95 MiB   +2048  97.7 KiB  2.05 MiB  xmalloc");
    expect_no_text(report, "thread_hold");
    struct shell_result backwards = shell(BINNED " report --base heap old");
    expect_text(backwards.out, "-1.95 MiB   -2048");
    expect_text(backwards.err, "the base is the later");
    expect_text(shell(BINNED " report --base heap heap").out, "Nothing changed.");
}

Test(report, charges_objects_and_arenas_to_their_makers) {
    const char *programs[] = {PROFILED("spawner"), PROFILED("spawner-static")};
    for (size_t i = 0; i < 2; i++) {
        const char *report =
            shell(EXACT "%s && " BINNED " report --base before after", programs[i]).out;
        expect_text(first_row(report, "Growth by call site", "Call site"),
                    place_of(PROGRAM_SOURCE("spawner.c"), "// the arena"));
        expect_text(report, place_of(PROGRAM_SOURCE("spawner.c"), "// the enemies"));
        expect_text(first_row(report, "Growth by object class", "Class"), " +5000 ");
        expect_text(first_row(report, "Growth by object class", "Class"), "  Enemy\n");
        expect_no_text(report, "Level");
    }
    // Without the memory reports the profiles count, and they have the class default object too.
    const char *report = shell("rm *.json; " BINNED " report --base before after").out;
    expect_text(first_row(report, "Growth by object class", "Class"), " +5001 ");
}

Test(report, names_first_the_line_that_pins_the_heap) {
    const char *report =
        shell(BINNED " profile --rate 16K -o heap " PROFILED("pins") " && " BINNED " report heap")
            .out;
    const char *line = place_of("docs/examples/profiling/pins.c", "malloc(TITLE_SIZE)");
    expect_text(first_row(report, "Who pins the heap", "Call site"), line);
    cr_expect_lt(strstr(report, line), strstr(report, "Call sites by live bytes"));
    expect_text(top_site(report), "4.00 MiB"); // what holds the most is another line
}

Test(report, gives_addresses_for_a_missing_or_rebuilt_binary_and_says_why) {
    shell("cp " PROFILED("holder") " app; " EXACT "./app hold 100; mkdir kept; mv app kept");
    static const char *const cases[][2] = {
        {"true", "app cannot be read (No such file"},
        {"mkfifo app", "not a regular file"},
        {"echo text >app", "not a valid ELF file"},
        {"cp " PROFILED("holder-fixed") " app", "has been rebuilt"},
        {"strip -o app kept/app", "no debug information"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct shell_result result = shell("rm -f app; %s; " BINNED " report heap", cases[i][0]);
        expect_failure(result, 0, cases[i][1]);
        expect_text(top_site(result.out), "  app+0x");
    }
    struct shell_result result = shell("rm app; " BINNED " report --binaries kept heap");
    expect_text(top_site(result.out), "xmalloc at ");
    cr_expect_str_empty(result.err);
}

Test(report, reads_version_1) {
    const char *report = shell("TZ=UTC " BINNED " report " STORED " 2>/dev/null").out;
    cr_expect_str_eq(report, shell("cat '" FIXTURES "/v1.report'").out);
    const char *typed =
        shell("sed 's/$/ \\r/; 1s/^/\\xef\\xbb\\xbf/' " STORED " | " BINNED " REPORT -").out;
    expect_text(report, top_site(typed));
    const char *memory = shell(BINNED " report " STORED ".json").out;
    expect_text(first_row(memory, "Objects by class", "Class"), "Enemy");
    expect_text(memory, "Size classes");
}

Test(report, sums_the_rows_past_the_top) {
    const char *report =
        shell("(echo 'heap profile: 0: 0 [0: 0] @ heapprofile'; for n in 1 2 3 4; do "
              "echo \"$n: ${n}00 [0: 0] @ 0x$n\"; done; echo MAPPED_LIBRARIES:) | " BINNED
              " report --top 1 -")
            .out;
    expect_text(report, "400 B  40.0%       4  0x4\n  600 B  60.0%       6  (3 more)\n");
}

Test(report, bad_files_are_named_with_their_cause) {
    static const char *const cases[][2] = {
        {"rm -f x", "cannot read x: No such file"},
        {"mkdir x", "x cannot be read: Is a directory"},
        {": >x", "x is empty"},
        {"head -c 500 " STORED " >x", "x is truncated"},
        {"head -c 500 " STORED ".json >x", "x is truncated"},
        {"cp " BINNED " x", "x is not a heap profile: it is a program"},
        {"gzip <" STORED " >x", "compressed with gzip"},
        {"ln -s /dev/zero x", "x is not a heap profile"},
        {"echo '{}' >x", "not a memory report"},
        {"cp " STORED " x; truncate -s 2G x", "x is over the limit of 1024 MiB"},
        {"cp " STORED ".json x; truncate -s 2G x", "x is over the limit of 256 MiB"},
        {"(head -3 " STORED "; head -c 70000 /dev/zero | tr '\\0' 1) >x", "line 4 is too long"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        expect_failure(shell("rm -rf x; %s; " BINNED " report x", cases[i][0]), 125, cases[i][1]);
    }
    expect_failure(shell("cp " STORED " a; sed 's/\"pid\": */&9/' " STORED ".json >a.json; " BINNED
                         " report a"),
                   0, "a.json belongs to another snapshot");
    expect_failure(shell(BINNED " report --html a " STORED), 125, "would replace a");
    expect_failure(shell(BINNED " report --html no/page a"), 125, "cannot write no/page");
    expect_failure(shell(BINNED " report --html /dev/full a"), 125, "No space left");
    expect_failure(shell(BINNED " report a a"), 125, "name one profile");
}

Test(report, the_page_stands_alone_and_escapes_names) {
    const char *page =
        shell("cp " PROFILED("shelves") " '<b>&\"'; " EXACT "./'<b>&\"' leak; " BINNED
                                        " report heap --html -")
            .out;
    expect_text(page, "store::Shelf&#60;int&#62;::fill");
    expect_text(page, "/&#60;b&#62;&#38;&#34;, process");
    expect_text(page, "<g class=\"pool");
    const char *absent[] = {"<b>", "<int>", "<script", "src=", "href=", "url("};
    for (size_t i = 0; i < sizeof absent / sizeof *absent; i++) {
        expect_no_text(page, absent[i]);
    }
}
