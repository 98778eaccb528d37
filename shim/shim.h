#pragma once

#include "allocator/heap.h"

// Declares and starts the definition of a function that replaces another library's.
#define EXPORT(type, name, ...)     \
    BND_API type name(__VA_ARGS__); \
    type name(__VA_ARGS__)

// Exports a function of this file under a second name.
#define ALIAS(name, target) __asm__(".globl " #name "\n.set " #name ", " #target)
