// The threaded model, to be built with ThreadSanitizer. Takes a seed.
#include "../model.h"

#include <stdlib.h>

int main(int argc, char **argv) {
    uint64_t seed = argc > 1 ? strtoull(argv[1], NULL, 10) : 1;
    return model_run((struct model_plan){
               .seed = seed, .threads = 6, .rounds = 3, .steps = 6000, .largest = 6 << 20}) != 0;
}
