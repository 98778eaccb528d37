#include "heap_view.h"

struct heap_view heap_view_get(void) {
    return (struct heap_view){bnd_malloc, bnd_realloc, bnd_free, bnd_stats_get, bnd_option_set};
}
