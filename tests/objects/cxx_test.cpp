#include "fixtures.h"

#include <new>
#include <string>

struct Point {
    int x, y;
};

BND_CLASS(Document, Bag, BND_NATIVE(std::string, text), BND_VALUE(Point, cursor, {1, 2}),
          BND_ARRAY(BND_VALUE(Point, marks)), BND_SUBOBJECT(Node, index),
          BND_TAIL(BND_REF(Node, pages)));
BND_DEFINE(
    Document, .construct = [](Document *self) { new (&self->text) std::string(100, 'x'); },
    .finish_destroy = [](Document *self) { self->text.~basic_string(); });

Test(cxx, the_whole_interface_compiles_and_works) {
    Document *document = bnd_new(Document, .name = "Letter", .tail = 2);
    BND_SCOPE(document);
    bnd_set(document, pages.items[1], document);
    bnd_set(document, base.base.next, nullptr);
    bnd_set(document, base.base.other, NULL);
    bnd_set_string(document, base.label, "draft");
    bnd_refs_push(document, base.things, bnd_new(Leaf));
    bnd_array_push(document, marks, {3, 4});
    bnd_collect();
    int found = 0;
    BND_EACH(Document, each) {
        BND_GUARD();
        found += each->cursor.y + each->marks.items[0].y + (int)each->text.size();
    }
    cr_assert(found == 106 && bnd_is(Leaf, document->base.things.items[0]));
    bnd_shutdown(nullptr, BND_TEXT);
}
