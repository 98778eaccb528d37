// Checks every form of new and delete. Linked as a program, or as a plugin of a C program.
#include "cxx_forms.h"
#include "tests/shim/check.h"

#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <malloc.h>
#include <sys/resource.h>

constexpr std::size_t IMPOSSIBLE = SIZE_MAX / 2 - MIB;

struct handler_error : std::bad_alloc {};
static int handler_calls;

static std::size_t bytes_in_use() {
    struct mallinfo2 info = mallinfo2();
    return info.uordblks + info.hblkhd;
}

static void check_blocks(const form_pair &form) {
    const std::size_t sizes[] = {0, 1, 100, 5000, 100000, 40 * MIB};
    for (std::size_t size : sizes) {
        std::size_t before = bytes_in_use();
        void *blocks[] = {form.allocate(size), form.allocate(size)};
        CHECK(blocks[0] != blocks[1]);
        for (void *block : blocks) {
            CHECK(block && reinterpret_cast<std::uintptr_t>(block) % form.alignment == 0);
            CHECK(malloc_usable_size(block) >= size);
            form.release(block, size);
        }
        CHECK(bytes_in_use() < before + 64 * KIB);
    }
    form.release(nullptr, 0);
}

// A throwing form must let `Error` through. A nothrow form must turn it into a null pointer.
template <typename Error> static void check_failure(const form_pair &form) {
    try {
        CHECK(!form.allocate(IMPOSSIBLE) && !form.throws);
    } catch (const Error &) {
        CHECK(form.throws);
    }
}

static void check_handlers(const form_pair &form) {
    handler_calls = 0;
    std::set_new_handler([] {
        if (++handler_calls == 3) {
            std::set_new_handler(nullptr);
        }
    });
    check_failure<std::bad_alloc>(form);
    CHECK(handler_calls == 3);

    // The documented limit: with no shared C++ library, nothing can catch for a nothrow form.
    if (!form.throws && std::getenv("NO_HIDDEN_FORMS")) {
        return;
    }
    std::set_new_handler([] { throw handler_error(); });
    check_failure<handler_error>(form);
    std::set_new_handler(nullptr);
}

static void limit_data(rlim_t bytes) {
    rlimit limit{};
    CHECK(getrlimit(RLIMIT_DATA, &limit) == 0);
    limit.rlim_cur = bytes < limit.rlim_max ? bytes : limit.rlim_max;
    CHECK(setrlimit(RLIMIT_DATA, &limit) == 0);
}

static void check_retry(const form_pair &form) {
    handler_calls = 0;
    std::set_new_handler([] {
        handler_calls++;
        limit_data(RLIM_INFINITY);
    });
    limit_data(GIB / 2);
    void *block = form.allocate(GIB);
    CHECK(block && handler_calls == 1);
    form.release(block, GIB);
    std::set_new_handler(nullptr);
    malloc_trim(0);
}

int main() {
    for (const form_pair &form : form_pairs) {
        dprintf(STDOUT_FILENO, "%s\n", form.name);
        check_blocks(form);
        check_failure<std::bad_alloc>(form);
        check_handlers(form);
        check_retry(form);
    }
    return 0;
}
