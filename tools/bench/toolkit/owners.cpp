// An operation is one reference made and later released.
#include "contest.hpp"

#include <binned/ownership.h>
#include <memory>
#include <thread>

namespace {

constexpr size_t OPERATIONS = 512 * 1024;
constexpr size_t BATCH = 256;

struct Value {
    size_t words[4];
};
using LocalValue = Value;
BND_SHARED_TYPE(Value);
BND_SHARED_TYPE(LocalValue, nullptr, BND_SINGLE_THREAD);

struct binned {
    using strong = Value_shared;
    using weak = Value_weak;
    static strong make(size_t word) {
        return bnd_shared_make(Value, {word});
    }
};

struct binned_local {
    using strong = LocalValue_shared;
    using weak = LocalValue_weak;
    static strong make(size_t word) {
        return bnd_shared_make(LocalValue, {word});
    }
};

// Gives Binned's pointers the interface of the standard ones, so that one loop times both.
template <class Kind> struct shared {
    typename Kind::strong pointer;
    ~shared() {
        bnd_shared_release(&pointer);
    }
    static shared make(size_t word) {
        return {Kind::make(word)};
    }
    shared copy() const {
        return {bnd_shared_copy(pointer)};
    }
    Value *get() const {
        return pointer.ptr;
    }
    struct weak {
        typename Kind::weak pointer;
        shared pin() const {
            return {bnd_shared_pin(pointer)};
        }
    };
    weak weaken() const {
        return {bnd_shared_weak(pointer)};
    }
};

struct standard {
    std::shared_ptr<Value> pointer;
    static standard make(size_t word) {
        return {std::make_shared<Value>(Value{{word}})};
    }
    standard copy() const {
        return *this;
    }
    Value *get() const {
        return pointer.get();
    }
    struct weak {
        std::weak_ptr<Value> pointer;
        standard pin() const {
            return {pointer.lock()};
        }
    };
    weak weaken() const {
        return {pointer};
    }
};

// Holds `held` results of `obtain` at a time.
template <size_t held, class Obtain> void repeat(Obtain obtain) {
    using Pointer = decltype(obtain(0));
    if constexpr (held == 1) {
        for (size_t step = 0; step < OPERATIONS; step++) {
            use(obtain(step).get());
        }
    } else {
        alignas(Pointer) static char storage[held * sizeof(Pointer)];
        Pointer *batch = reinterpret_cast<Pointer *>(storage);
        for (size_t step = 0; step < OPERATIONS; step += held) {
            for (size_t index = 0; index < held; index++) {
                use((new (batch + index) Pointer(obtain(index)))->get());
            }
            std::destroy_n(batch, held);
        }
    }
}

template <class Pointer, size_t held> void makes() {
    repeat<held>([](size_t step) { return Pointer::make(step); });
}

template <class Pointer> void copies() {
    static const Pointer original = Pointer::make(0);
    repeat<1>([](size_t) { return original.copy(); });
}

template <class Pointer> void pins() {
    static const Pointer original = Pointer::make(0);
    static const typename Pointer::weak weak = original.weaken();
    repeat<1>([](size_t) { return weak.pin(); });
}

template <void (*run)()> void in_two_threads() {
    std::thread other(run);
    run();
    other.join();
}

void contest_owner(const char *title, void (*ours)(), void (*theirs)(), double target) {
    contest(title, OPERATIONS, {{"bnd_shared", ours, 0}, {"std::shared_ptr", theirs, target}});
}

} // namespace

void contest_owners() {
    using atomic = shared<binned>;
    contest_owner("Shared: make and release", makes<atomic, 1>, makes<standard, 1>, 2);
    contest_owner("Shared: make 256, then release them", makes<atomic, BATCH>,
                  makes<standard, BATCH>, 2);
    contest_owner("Shared: atomic copy", copies<atomic>, copies<standard>, 1);
    contest_owner("Shared: atomic pin", pins<atomic>, pins<standard>, 1);
    contest_owner("Shared: two threads copy one value", in_two_threads<copies<atomic>>,
                  in_two_threads<copies<standard>>, 1);
    contest_owner("Shared: two threads pin one value", in_two_threads<pins<atomic>>,
                  in_two_threads<pins<standard>>, 1);
    contest_owner("Shared: single-thread copy", copies<shared<binned_local>>, copies<standard>, 3);
}
