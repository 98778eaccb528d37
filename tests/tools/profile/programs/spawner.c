// Takes a snapshot before and after it makes objects and fills an arena.
#include <binned/arena.h>
#include <binned/objects.h>
#include <binned/profile.h>

BND_CLASS(Enemy, bnd_object, BND_VALUE(double, health, 1), BND_REF(Enemy, next));
BND_DEFINE(Enemy);
BND_CLASS(Level, bnd_object, BND_REF(Enemy, first));
BND_DEFINE(Level);

enum { ENEMIES = 5000, ARENA_SIZE = 3 << 20 };

int main(void) {
    Level *level = bnd_new(Level);
    bnd_root_add(level);
    bool good = bnd_profile_snapshot("before");
    for (int i = 0; i < ENEMIES; i++) {
        Enemy *enemy = bnd_new(Enemy); // the enemies
        bnd_set(enemy, next, level->first);
        bnd_set(level, first, enemy);
    }
    static bnd_arena arena;
    good &= bnd_arena_array(&arena, char, ARENA_SIZE) != NULL; // the arena
    return !(good && bnd_profile_snapshot("after"));
}
