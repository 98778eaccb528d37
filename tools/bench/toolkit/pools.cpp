// An operation is one item made, zeroed and later freed.
#include "contest.hpp"
#include "tools/bench/random.h"

#include <binned/arena.h>
#include <memory_resource>

namespace {

constexpr size_t OPERATIONS = 500'000;

struct particle {
    float position[3];
    float velocity[3];
    float colour[4];
    double age;
};

struct binned {
    BND_POOL(particle) pool = {};
    particle *make() {
        return bnd_pool_new(&pool);
    }
    void free(particle *item) {
        bnd_pool_free(&pool, item);
    }
};

struct unsynchronized {
    std::pmr::unsynchronized_pool_resource resource;
    particle *make() {
        return new (resource.allocate(sizeof(particle), alignof(particle))) particle();
    }
    void free(particle *item) {
        resource.deallocate(item, sizeof(particle), alignof(particle));
    }
};

template <class Pool, size_t live> struct population {
    Pool pool;
    particle *items[live];
    population() {
        for (particle *&item : items) {
            item = pool.make();
        }
    }
};

template <class Pool, size_t live> void waves() {
    static population<Pool, live> all;
    for (size_t wave = 0; wave < OPERATIONS / live; wave++) {
        for (particle *item : all.items) {
            all.pool.free(item);
        }
        for (particle *&item : all.items) {
            use(item = all.pool.make());
        }
    }
}

template <class Pool, size_t live> void churn() {
    static population<Pool, live> all;
    uint64_t random = 1;
    for (size_t step = 0; step < OPERATIONS; step++) {
        particle *&item = all.items[random_below(&random, live)];
        all.pool.free(item);
        use(item = all.pool.make());
    }
}

void contest_pool(const char *title, void (*ours)(), void (*theirs)()) {
    contest(title, OPERATIONS,
            {{"BND_POOL", ours, 0}, {"pmr::unsynchronized_pool_resource", theirs, 2}});
}

} // namespace

void contest_pools() {
    contest_pool("Pool: free 500 items, then make 500", waves<binned, 500>,
                 waves<unsynchronized, 500>);
    contest_pool("Pool: replace one of 10,000 items at random", churn<binned, 10'000>,
                 churn<unsynchronized, 10'000>);
}
