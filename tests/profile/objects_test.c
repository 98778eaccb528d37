#include "profiled.h"

#include <string.h>

Test(recording, objects_are_charged_to_their_maker_until_they_are_swept) {
    run(EXACT SUBJECT "objects");
    struct heap heap = heap_read("heap");
    struct holding enemies = {0};
    for (const struct record *at = heap.records; at < heap.records + heap.count; at++) {
        if (at->class_name && !strcmp(at->class_name, "Enemy")) {
            cr_expect_str_eq(at->function, "enemy_spawn");
            enemies.blocks += at->held.blocks;
            enemies.pinned += at->held.pinned;
        }
    }
    // One more is the class's default object.
    cr_expect_eq(enemies.blocks, 1001);
    expect_near(enemies.pinned, 99000 * 24, 0.05);
    cr_expect_lt(held_by(heap, "spark_emit").blocks, 100);
    cr_expect_str_eq(run("jq -c .objects heap.json"),
                     "[{\"count\":1000,\"bytes\":24000,\"class\":\"Enemy\"}]\n");
}
