// Has markers meet on the same objects, again and again. The barrier must watch every survivor, or
// a young cycle would miss what is stored in it.
#include <binned/objects.h>
#include <err.h>
#include <stdlib.h>

enum { RUNGS = 400000, ENTRANCES = 20000, SCATTER = 7919, ROUNDS = 6000 };

BND_CLASS(Rung, bnd_object, BND_REF(Rung, next), BND_REF(Rung, after_next));
BND_CLASS(Ladder, bnd_object, BND_ARRAY(BND_REF(Rung, entrances)));
BND_DEFINE(Rung);
BND_DEFINE(Ladder);

static Rung *rungs[RUNGS];

static Ladder *ladder_new(void) {
    for (size_t index = 0; index < RUNGS; index++) {
        rungs[index] = bnd_new(Rung);
    }
    for (size_t index = 0; index + 2 < RUNGS; index++) {
        bnd_set(rungs[index], next, rungs[index + 1]);
        bnd_set(rungs[index], after_next, rungs[index + 2]);
    }
    Ladder *ladder = bnd_new(Ladder);
    for (size_t index = 0; index < ENTRANCES; index++) {
        bnd_refs_push(ladder, entrances, rungs[index * SCATTER % RUNGS]);
    }
    return ladder;
}

int main(void) {
    for (int round = 0; round < ROUNDS; round++) {
        Ladder *ladder = ladder_new();
        BND_SCOPE(ladder);
        bnd_collect();
        for (size_t index = 0; index < RUNGS; index++) {
            if (!rungs[index]->base.bnd_header.watch) {
                errx(EXIT_FAILURE, "round %d: a survivor is not watched", round);
            }
        }
        ladder = NULL;
        bnd_collect();
    }
}
