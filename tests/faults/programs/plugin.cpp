// The forms of operator new, for a program in C.
#include <cerrno>
#include <new>

namespace {
constexpr std::align_val_t alignment{64};
void *kept[2]; // lists, through the blocks' first words; the second is of aligned blocks

void *allocate(int form, std::size_t size) {
    switch (form) {
    case 0:
        return operator new(size);
    case 1:
        return operator new(size, alignment);
    case 2:
        return operator new[](size, std::nothrow);
    default:
        return operator new[](size, alignment, std::nothrow);
    }
}
} // namespace

// The loader allocates the C++ library's thread data at the first throw, and aborts if it cannot.
__attribute__((constructor)) static void throw_once() try {
    throw std::bad_alloc();
} catch (const std::bad_alloc &) {
}

extern "C" bool new_and_keep(int form, std::size_t size) try {
    void *block = allocate(form, size);
    if (form >= 2 && !block) {
        errno = ENOMEM;
        return false;
    }
    *static_cast<void **>(block) = kept[form % 2];
    kept[form % 2] = block;
    return true;
} catch (const std::bad_alloc &) {
    errno = form < 2 ? ENOMEM : EINVAL;
    return false;
}

extern "C" void delete_all() {
    for (void *&list : kept) {
        while (void *block = list) {
            list = *static_cast<void **>(block);
            &list == kept ? operator delete(block) : operator delete(block, alignment);
        }
    }
}
