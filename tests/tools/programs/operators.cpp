// Holds a million bytes from each form of new, and passes more through each form of delete.
#include <cstdint>
#include <new>

static constexpr std::size_t size = 1000000;
static constexpr std::align_val_t wide{64};
static void *volatile kept;

static void *keep(void *block) {
    kept = block;
    return kept;
}

// NOLINTBEGIN(clang-analyzer-cplusplus.NewDeleteLeaks)
int main() {
    keep(operator new(size));
    keep(operator new[](size));
    keep(operator new(size, std::nothrow));
    keep(operator new[](size, std::nothrow));
    keep(operator new(size, wide));
    keep(operator new[](size, wide));
    keep(operator new(size, wide, std::nothrow));
    keep(operator new[](size, wide, std::nothrow));

    operator delete(keep(operator new(size)));
    operator delete[](keep(operator new[](size)));
    operator delete(keep(operator new(size)), size);
    operator delete[](keep(operator new[](size)), size);
    operator delete(keep(operator new(size)), std::nothrow);
    operator delete[](keep(operator new[](size)), std::nothrow);
    operator delete(keep(operator new(size, wide)), wide);
    operator delete[](keep(operator new[](size, wide)), wide);
    operator delete(keep(operator new(size, wide)), size, wide);
    operator delete[](keep(operator new[](size, wide)), size, wide);
    operator delete(keep(operator new(size, wide)), wide, std::nothrow);
    operator delete[](keep(operator new[](size, wide)), wide, std::nothrow);

    try {
        keep(operator new(PTRDIFF_MAX));
    } catch (const std::bad_alloc &) {
        return 0;
    }
    return 1;
}
// NOLINTEND(clang-analyzer-cplusplus.NewDeleteLeaks)
