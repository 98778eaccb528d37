#include "comparison.h"

#include "tools/common/library.h"
#include "tools/common/support.h"

#include <string.h>

static struct {
    const char *name;
    char *(*find)(const char *file_name); // NULL for glibc
    const char *files[2];                 // the preferred one first
    char *path;                           // once found
} known[] = {
    {"binned", library_find_own, {SHIM_FILE}, NULL},
    {"glibc", NULL, {NULL}, NULL},
    {"jemalloc", library_find_installed, {"libjemalloc.so.2"}, NULL},
    {"mimalloc", library_find_installed, {"libmimalloc.so.3", "libmimalloc.so.2"}, NULL},
    {"tcmalloc", library_find_installed, {"libtcmalloc_minimal.so.4", "libtcmalloc.so.4"}, NULL},
};

bool allocator_find(const char *name, struct allocator *allocator) {
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        if (strcmp(known[i].name, name) != 0) {
            continue;
        }
        for (size_t j = 0; j < COUNT_OF(known[i].files) && known[i].files[j] && !known[i].path;
             j++) {
            known[i].path = known[i].find(known[i].files[j]);
        }
        *allocator = (struct allocator){.name = known[i].name, .library = known[i].path};
        return known[i].path || !known[i].find;
    }
    return false;
}
