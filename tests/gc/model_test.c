#include "model.h"

#include "tests/objects/fixtures.h"
#include "tests/support/shell.h"

static void models_pass(struct model_options options, uint64_t seeds) {
    for (options.seed = 1; options.seed <= seeds; options.seed++) {
        const char *failure = graph_model_run(options);
        cr_assert(!failure, "seed %lu: %s", options.seed, failure);
    }
    cr_assert(bnd_shutdown(stderr, BND_TEXT) == 0);
}

Test(model, agrees_after_every_collection) {
    models_pass((struct model_options){.operations = 30000, .population = 300}, 3);
}

Test(model, agrees_with_steps_of_random_length) {
    models_pass((struct model_options){.operations = 20000, .population = 100, .steps = true}, 6);
}

Test(model, agrees_in_verify_mode) {
    bnd_option_set("verify", "on");
    models_pass((struct model_options){.operations = 20000, .population = 100, .steps = true}, 1);
}

Test(model, agrees_with_threads_and_parallel_marking) {
    const char *failure =
        graph_model_run_threads((struct model_options){1, 15000, 200, .steps = true}, 2);
    cr_assert(!failure, "%s", failure);
}

Test(model, fails_without_the_barrier) {
    const char *failure =
        graph_model_run((struct model_options){1, 200000, 100, true, .skips_barrier = true});
    cr_assert_str_eq(failure, "a referenced object died");
}

Test(model, has_no_data_race) {
    struct shell_result result = shell("setarch -R " BUILD_DIR "/tests/gc-races");
    cr_assert(result.status == 0, "%s", result.err);
}
