// The twenty forms of new and delete, in the pairs that may be used together.
#pragma once

#include <new>

struct form_pair {
    const char *name;
    void *(*allocate)(std::size_t size);
    void (*release)(void *block, std::size_t size);
    bool throws;
    std::size_t alignment;
};

constexpr std::align_val_t WIDE{256};

// The arguments after the first go in parentheses, each with a comma before it.
#define UNWRAP(...) __VA_ARGS__
#define FORM_PAIR(array, new_arguments, delete_arguments, throws, alignment)                \
    {                                                                                       \
        "new" #array #new_arguments " delete" #array #delete_arguments,                     \
            [](std::size_t size) { return operator new array(size UNWRAP new_arguments); }, \
            [](void *block, [[maybe_unused]] std::size_t size) {                            \
                operator delete array(block UNWRAP delete_arguments);                       \
            },                                                                              \
            throws, alignment                                                               \
    }
#define FORM_PAIRS(array)                                                         \
    FORM_PAIR(array, (), (), true, 16), FORM_PAIR(array, (), (, size), true, 16), \
        FORM_PAIR(array, (, std::nothrow), (, std::nothrow), false, 16),          \
        FORM_PAIR(array, (, WIDE), (, WIDE), true, 256),                          \
        FORM_PAIR(array, (, WIDE), (, size, WIDE), true, 256),                    \
        FORM_PAIR(array, (, WIDE, std::nothrow), (, WIDE, std::nothrow), false, 256)

static const form_pair form_pairs[] = {FORM_PAIRS(), FORM_PAIRS([])};
