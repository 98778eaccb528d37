// C++'s new and delete.
#include "subject.h"

#include <string.h>

#define OPERATORS OBJECTS "/programs/operators.cpp.o"

Test(cxx, every_form_allocates_throws_and_calls_the_handler) {
    FOR_WORDS(flags, "", "-static-libstdc++ -static-libgcc") {
        must(CXX_COMPILER " " OPERATORS " %s -o operators", flags);
        compare_with_glibc("$preloaded ../operators");
    }
}

// With -static-libstdc++ the linker takes the shim's operators, so the process has no others.
Test(cxx, the_program_is_linked_to_the_shim) {
    FOR_WORDS(flags, "", "-static-libstdc++") {
        must(CXX_COMPILER " " OPERATORS " " LINK_BUILT "-lbinned-malloc %s -o operators", flags);
        must("rm -f stats.*; %s BINNED_STATS_FILE=stats ./operators && test -s stats.*",
             *flags ? "NO_HIDDEN_FORMS=1" : "");
    }
}

Test(cxx, a_c_program_loads_a_cxx_plugin) {
    FOR_WORDS(flags, "", "-static-libstdc++") {
        must(CXX_COMPILER " -shared " OPERATORS " %s -o plugin.so", flags);
        probe("cxx_plugin ./plugin.so");
    }
}

#define REPLACE(symbol, function) " -Wl,--defsym," #symbol "=" #function
#define NEW REPLACE(_Znwm, own_new)
#define DELETE REPLACE(_ZdlPv, own_delete)
#define SIZED_DELETE REPLACE(_ZdlPvm, own_sized_delete)
#define ARRAY REPLACE(_Znam, own_array_new) REPLACE(_ZdaPv, own_array_delete)
#define ALIGNED                                    \
    REPLACE(_ZnwmSt11align_val_t, own_aligned_new) \
    REPLACE(_ZdlPvSt11align_val_t, own_aligned_delete)
#define ALIGNED_ARRAY                                    \
    REPLACE(_ZnamSt11align_val_t, own_aligned_array_new) \
    REPLACE(_ZdaPvSt11align_val_t, own_aligned_array_delete)

Test(cxx, the_program_replaces_some_forms) {
    FOR_WORDS(replaced, NEW DELETE, NEW, DELETE, NEW DELETE SIZED_DELETE, ARRAY, ALIGNED,
              ALIGNED_ARRAY, NEW DELETE ARRAY ALIGNED) {
        must(CXX_COMPILER " " OBJECTS "/programs/replacements.cpp.o %s -o replaced", replaced);
        cr_assert(strstr(compare_with_glibc("$preloaded ../replaced"), "-> own_"));
    }
}
