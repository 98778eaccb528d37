// Every macro of both headers, as C++.
#include <binned/arena.h>
#include <binned/ownership.h>
#include <criterion/criterion.h>

namespace {

int destroyed;

struct Point {
    int x;
    int y;
    BND_SELF;
};
BND_SHARED_TYPE(Point, nullptr, BND_FROM_THIS | BND_SINGLE_THREAD);
BND_UNIQUE_TYPE(PointOwner, Point, bnd_free);

struct Widget {
    ~Widget() {
        destroyed++;
    }
};
BND_SHARED_TYPE(Widget);

struct Mesh {
    BND_COUNTED;
    int triangles;
};
BND_COUNTED_TYPE(
    Mesh, .destroy = [](Mesh *) { destroyed++; });

} // namespace

Test(cxx, owners) {
    BND_SCOPED(Point_nonnull) point = bnd_shared_make_nonnull(Point, .x = 1);
    BND_SCOPED(Point_weak) weak = bnd_shared_weak(point);
    BND_SCOPED(Point_shared) pinned = bnd_shared_pin(weak);
    BND_SCOPED(Point_shared) self = bnd_shared_from_this(Point, point.ptr);
    BND_SCOPED(Point_shared) moved = bnd_move(&self);
    cr_assert(bnd_shared_count(moved) == 3 && pinned.ptr->x == 1 && pinned.ptr->y == 0);

    BND_SCOPED(PointOwner) unique = bnd_unique_make(PointOwner, 3, 4);
    cr_assert(unique.ptr->y == 4);
}

Test(cxx, an_exception_ends_scopes) {
    bnd_arena arena = {};
    try {
        BND_ARENA_SCOPE(&arena);
        BND_SCRATCH(scratch, &arena);
        bnd_arena_new(&arena, Point)->x = *bnd_arena_array(scratch, int, 3);
        BND_SCOPED(Widget_shared)
        widget = bnd_shared_adopt(Widget, new Widget, [](Widget *dead) { delete dead; });
        BND_SCOPED(Mesh) *mesh = bnd_counted_make(Mesh, .triangles = 2);
        BND_SCOPED(Mesh) *again = bnd_counted_retain(mesh);
        BND_SCOPED(Mesh) *pinned = bnd_counted_pin(Mesh, bnd_counted_id(mesh));
        throw bnd_counted_count(mesh);
    } catch (uint32_t count) {
        cr_assert(count == 3 && destroyed == 2 && bnd_arena_used(&arena) == 0);
    }
}

Test(cxx, pools) {
    BND_POOL(Point) pool = {};
    bnd_pool_new(&pool)->x = 5;
    BND_POOL_EACH(&pool, point) {
        cr_assert(point->x == 5);
        bnd_pool_free(&pool, point);
    }
    cr_assert(bnd_pool_count(&pool) == 0);
    bnd_pool_destroy(&pool);
}
