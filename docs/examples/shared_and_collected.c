// The two kinds of ownership holding each other: a collected Door owns a shared Sound, and a shared
// Alarm keeps the Door alive through a handle.
#include <binned/objects.h>
#include <binned/ownership.h>
#include <stdio.h>

typedef struct Sound {
    const char *name;
} Sound;

static void sound_unload(Sound *sound) {
    printf("the %s is unloaded\n", sound->name);
}

BND_SHARED_TYPE(Sound, sound_unload);

// A native member starts zeroed, which is an empty pointer, and belongs to the class's hooks.
BND_CLASS(Door, bnd_object, BND_NATIVE(Sound_shared, sound));

static bool door_copy(Door *door, const Door *from) {
    door->sound = bnd_shared_copy(from->sound);
    return true;
}

static void door_finish(Door *door) {
    bnd_shared_release(&door->sound);
}

BND_DEFINE(Door, .copy = door_copy, .finish_destroy = door_finish);

// The handle is a root. If the door owned this alarm in turn, neither would ever die: hold a
// bnd_weak in one direction instead.
typedef struct Alarm {
    bnd_handle door;
} Alarm;

static void alarm_disarm(Alarm *alarm) {
    bnd_release(alarm->door);
}

BND_SHARED_TYPE(Alarm, alarm_disarm);

static void collect_and_look(bnd_weak door) {
    bnd_collect();
    puts(bnd_weak_get(door) ? "the door stands" : "the door is gone");
}

int main(void) {
    Door *door = bnd_new(Door);
    if (!door) {
        return 1;
    }
    door->sound = bnd_shared_make(Sound, .name = "creak");
    Alarm_nonnull alarm = bnd_shared_make_nonnull(Alarm, .door = bnd_hold(door));
    bnd_weak watched = bnd_weak_of(door);

    bnd_new(Door, .from = door);
    printf("the creak has %u owners\n", bnd_shared_count(door->sound));

    collect_and_look(watched); // takes the copy, which nothing holds
    printf("the creak has %u owner\n", bnd_shared_count(door->sound));

    bnd_shared_release(&alarm);
    collect_and_look(watched);
}
