// Declares a class, builds a small graph, roots it and collects.
#include <binned/objects.h>

BND_CLASS(Person, bnd_object, BND_VALUE(int, age, 30), BND_STRING(name, "Nobody"),
          BND_REF(Person, partner));
BND_DEFINE(Person);

int main(void) {
    Person *ada = bnd_new(Person);
    bnd_root_add(ada);
    bnd_set_string(ada, name, "Ada");
    bnd_set(ada, partner, bnd_new(Person));
    bnd_set(ada->partner, partner, ada); // cycles are fine
    bnd_new(Person);                     // nothing refers to this one

    bnd_collect();
    BND_EACH(Person, person) {
        printf("%s, %d, knows %s\n", person->name, person->age, person->partner->name);
    }
    bnd_root_remove(ada);
    return (int)bnd_shutdown(stderr, BND_TEXT);
}
