// Every file that the process has had loaded while it was profiled. None is ever forgotten, so that
// the stacks through an unloaded plugin keep their meaning.
#pragma once

#include "allocator/base.h"

enum module_role { MODULE_OTHER, MODULE_BINNED, MODULE_LOADER, MODULE_CXX_RUNTIME };

// A piece of a module that holds code.
struct module_code {
    struct range range;
    size_t file_offset;
};

#define MODULE_CODE_LIMIT 4
#define BUILD_ID_MAX 32

// Addresses are the real ones. Profiles show them with `shift` added.
struct module {
    struct module *_Atomic next;
    uint64_t identity;      // a hash of the path, the build ID and the bias
    const char *path;       // absolute
    uintptr_t bias;         // what was added to the file's addresses
    struct range range;     // of all its code
    uintptr_t shift;        // not 0 if another module had some of these addresses before
    _Atomic bool displaced; // another has them now
    enum module_role role;
    size_t code_count;
    struct module_code code[MODULE_CODE_LIMIT];
    char build_id[2 * BUILD_ID_MAX + 1]; // in hexadecimal; may be empty
};

// Catches up with the loader, under its lock.
void modules_refresh(void);
const struct module *modules_first(void);
// How often a module has been loaded over the addresses of another.
size_t modules_overlap_count(void);

// For a real address.
bool modules_hold_own_code(uintptr_t address);
bool modules_hold_loader(uintptr_t address);
uintptr_t modules_shown_address(uintptr_t address);
// For a shown address. NULL if it is in no module.
const struct module *modules_find(uintptr_t shown);

// The path of the program.
const char *modules_program(void);
