// The threaded model, to be built with ThreadSanitizer. Takes a seed; from 2 on, the shards of
// the span heap are open.
#include "../heap_check.h"
#include "../model.h"

#include <stdlib.h>

int main(int argc, char **argv) {
    uint64_t seed = argc > 1 ? strtoull(argv[1], NULL, 10) : 1;
    if (seed >= 2) {
        span_shards_open();
    }
    return model_run((struct model_plan){
               .seed = seed, .threads = 6, .rounds = 3, .steps = 6000, .largest = 6 << 20}) != 0;
}
