// A world with levels, actors and components. A thread loads a level while the frames go on.
#include <binned/objects.h>
#include <pthread.h>

typedef struct {
    float x, y;
} Vector;

BND_CLASS(Movement, bnd_object, BND_VALUE(float, speed, 1));
BND_CLASS(Flight, Movement, BND_VALUE(float, altitude, 20));
BND_CLASS(Health, bnd_object, BND_VALUE(int, points, 100));

BND_CLASS(Actor, bnd_object,                 //
          BND_VALUE(Vector, position),       //
          BND_SUBOBJECT(Movement, movement), // every actor gets its own
          BND_SUBOBJECT(Health, health),     //
          BND_TRANSIENT(BND_WEAK(target)));
BND_CLASS(Bat, Actor);

BND_CLASS(Level, bnd_object, BND_ARRAY(BND_REF(Actor, actors)));
BND_CLASS(World, bnd_object, BND_REF(Actor, hero), BND_ARRAY(BND_REF(Level, levels)));

static void bat_defaults(Bat *bat) {
    bnd_subobject_replace(bat, base.movement, Flight)->base.speed = 3;
    bat->base.health->points = 20;
}

static void level_unload(Level *level) {
    printf("%s unloads\n", bnd_name(level));
}

BND_DEFINE(Movement);
BND_DEFINE(Flight);
BND_DEFINE(Health);
BND_DEFINE(Actor);
BND_DEFINE(Bat, .defaults = bat_defaults);
BND_DEFINE(Level, .begin_destroy = level_unload);
BND_DEFINE(World);

enum { BATS = 500, SWORD_DAMAGE = 25, FRAME_BUDGET_US = 500 };

// Nobody else can find the cave until it is whole.
static void *cave_load(void *world) {
    BND_GUARD();
    bnd_loading_begin();
    Level *cave = bnd_new(Level, .outer = world, .name = "Cave");
    Bat *prefab = bnd_new(Bat, .flags = BND_ARCHETYPE);
    prefab->base.health->points = 50;
    for (int number = 0; number < BATS; number++) {
        char name[16];
        snprintf(name, sizeof name, "Bat%d", number);
        Bat *bat = bnd_new(Bat, .outer = cave, .name = name, .from = prefab);
        bat->base.position.x = (float)number;
        bnd_refs_push(cave, actors, bat);
        bnd_safepoint();
    }
    bnd_cluster_create(cave); // from now on it is marked as one
    bnd_refs_push((World *)world, levels, cave);
    bnd_loading_publish();
    return NULL;
}

static void world_tick(World *world) {
    BND_EACH(Actor, actor) {
        actor->position.y += actor->movement->speed;
    }
    Actor *prey = bnd_weak_get(world->hero->target);
    if (prey && (prey->health->points -= SWORD_DAMAGE) <= 0) {
        printf("%s falls\n", bnd_name(prey));
        bnd_kill(prey); // its components go too, and the level's reference becomes NULL
    }
    bnd_step(FRAME_BUDGET_US);
}

int main(void) {
    World *world = bnd_new(World, .name = "World");
    bnd_root_add(world);
    bnd_set(world, hero, bnd_new(Actor, .outer = world, .name = "Hero"));

    pthread_t loader;
    pthread_create(&loader, NULL, cave_load, world);
    while (!bnd_find(world, "Cave")) {
        bnd_step(FRAME_BUDGET_US); // a loading screen
    }
    pthread_join(loader, NULL);

    Flight *wings = bnd_as(Flight, bnd_find(NULL, "World/Cave/Bat7/movement"));
    printf("bats fly at speed %g and altitude %g\n", wings->base.speed, wings->altitude);
    bnd_report_why(stdout, BND_TEXT, wings);

    world->hero->target = bnd_weak_of(bnd_outer(wings));
    while (bnd_weak_get(world->hero->target)) {
        world_tick(world);
    }
    bnd_collect();
    printf("its place in the cave is %s\n",
           world->levels.items[0]->actors.items[7] ? "taken" : "empty");

    bnd_array_clear(world, levels);
    bnd_collect();
    bnd_report_classes(stdout, BND_TEXT);
    bnd_root_remove(world);
    return (int)bnd_shutdown(stderr, BND_TEXT);
}
