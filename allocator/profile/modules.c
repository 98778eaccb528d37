#include "modules.h"

#include "allocator/note.h"
#include "allocator/os_syscall.h"
#include "store.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>

// Above every address that the kernel hands out unasked.
#define SPARE_ADDRESSES ((uintptr_t)1 << 48)
#define OWN_LIMIT 8

// All but `changes` are written only inside dl_iterate_phdr, whose lock serves for them too.
static struct {
    struct module *_Atomic first;
    struct module *last;
    struct module *cursor;    // the last one matched: modules come in the same order each time
    _Atomic uint64_t changes; // the loader's count when the list was last brought up to date
    size_t spare_used;
    _Atomic bool lacks_some; // for want of memory, so the next refresh looks again
    _Atomic size_t overlaps;
    const struct module *_Atomic loader;
    const struct module *_Atomic own[OWN_LIMIT]; // Binned's libraries
} modules;

LARGE char program_path[PATH_MAX];
LARGE char module_path[2 * PATH_MAX];

// Where an archive's code lies in a program that links it: see allocator/build.mk.
extern HIDDEN __attribute__((weak)) const char __start_binned_text[], __stop_binned_text[];

const char *modules_program(void) {
    if (!*program_path &&
        os_syscall(SYS_readlinkat, (unsigned long)AT_FDCWD, (uintptr_t) "/proc/self/exe",
                   (uintptr_t)program_path, sizeof program_path - 1, 0, 0) < 0) {
        snprintf(program_path, sizeof program_path, "%s", (const char *)getauxval(AT_EXECFN));
    }
    return program_path;
}

static const char *path_of(const char *name) {
    if (!*name) {
        return modules_program();
    }
    // The vDSO has a name but no folder.
    if (*name == '/' || !strchr(name, '/') ||
        os_syscall(SYS_getcwd, (uintptr_t)module_path, PATH_MAX, 0, 0, 0, 0) < 0) {
        return name;
    }
    snprintf(module_path + strlen(module_path), PATH_MAX, "/%s", name);
    return module_path;
}

static bool starts_with(const char *text, const char *start) {
    return !strncmp(text, start, strlen(start));
}

static enum module_role role_of(const char *name) {
    const char *file = strrchr(name, '/') ? strrchr(name, '/') + 1 : name;
    if (starts_with(file, "libbinned")) {
        return MODULE_BINNED;
    }
    if (starts_with(file, "ld-linux")) {
        return MODULE_LOADER;
    }
    return starts_with(file, "libstdc++.so") ? MODULE_CXX_RUNTIME : MODULE_OTHER;
}

static void read_build_id(struct module *module, struct range notes) {
    struct range id = note_find(notes, "GNU", NT_GNU_BUILD_ID);
    for (size_t index = 0; index < min_size(range_size(id), BUILD_ID_MAX); index++) {
        const char *digits = "0123456789abcdef";
        uint8_t byte = ((const uint8_t *)id.start)[index];
        module->build_id[2 * index] = digits[byte / 16];
        module->build_id[2 * index + 1] = digits[byte % 16];
    }
}

// Only code counts. The kernel leaves the gaps between a program's or the loader's segments free,
// and on aarch64 puts the vDSO in one.
static void module_describe(struct module *module, const struct dl_phdr_info *info) {
    *module = (struct module){.bias = info->dlpi_addr, .range.start = UINTPTR_MAX};
    for (size_t index = 0; index < info->dlpi_phnum; index++) {
        const ElfW(Phdr) *segment = &info->dlpi_phdr[index];
        uintptr_t start = info->dlpi_addr + segment->p_vaddr;
        struct range range = {start, start + segment->p_memsz};
        if (note_segment_suits(segment)) {
            read_build_id(module, range);
        } else if (segment->p_type == PT_LOAD && segment->p_flags & PF_X) {
            range = range_outer(range, os_page_size);
            module->range.start = min_size(module->range.start, range.start);
            module->range.end = max_size(module->range.end, range.end);
            if (module->code_count < MODULE_CODE_LIMIT) {
                module->code[module->code_count++] =
                    (struct module_code){range, align_down(segment->p_offset, os_page_size)};
            }
        }
    }
    module->identity =
        hash_add_text(hash_add_text(hash_add(0, module->bias), info->dlpi_name), module->build_id);
}

static struct module *module_known(uint64_t identity) {
    struct module *module = modules.cursor;
    while (module) {
        module = module->next ? module->next : modules.first;
        if (module->identity == identity) {
            return module;
        }
        module = module == modules.cursor ? NULL : module;
    }
    return NULL;
}

// Returns whether there were any.
static bool displace_others(const struct module *module) {
    bool any = false;
    for (struct module *other = modules.first; other; other = other->next) {
        if (other != module && range_size(range_overlap(other->range, module->range))) {
            relaxed_store(&other->displaced, true);
            any = true;
        }
    }
    modules.overlaps += any;
    return any;
}

static void note_role(const struct module *module) {
    if (module->role == MODULE_LOADER) {
        modules.loader = module;
    }
    for (size_t index = 0; module->role == MODULE_BINNED && index < OWN_LIMIT; index++) {
        if (!modules.own[index]) {
            modules.own[index] = module;
            return;
        }
    }
}

static struct module *module_add(const struct module *described, const char *name) {
    const char *path = store_copy_text(path_of(name));
    struct module *module = path ? store_allocate(sizeof *module) : NULL;
    if (!module) {
        modules.lacks_some = true;
        return modules.cursor;
    }
    *module = *described;
    module->path = path;
    module->role = role_of(name);
    if (displace_others(module)) {
        module->shift = SPARE_ADDRESSES + modules.spare_used - module->range.start;
        modules.spare_used += range_size(module->range);
    }
    *(modules.last ? &modules.last->next : &modules.first) = module;
    modules.last = module;
    note_role(module);
    return module;
}

static int module_meet(struct dl_phdr_info *info, size_t size, void *result) {
    (void)size;
    uint64_t *changes = result;
    *changes = info->dlpi_adds + info->dlpi_subs;
    if (*changes == modules.changes) {
        return 1;
    }
    struct module described;
    module_describe(&described, info);
    if (!described.code_count) {
        return 0;
    }
    struct module *known = module_known(described.identity);
    if (known && relaxed_load(&known->displaced)) {
        displace_others(known);
        relaxed_store(&known->displaced, false);
    }
    modules.cursor = known ? known : module_add(&described, info->dlpi_name);
    return 0;
}

void modules_refresh(void) {
    uint64_t changes = 0;
    if (!dl_iterate_phdr(module_meet, &changes)) {
        modules.changes = atomic_exchange(&modules.lacks_some, false) ? 0 : changes;
    }
}

const struct module *modules_first(void) {
    return modules.first;
}

size_t modules_overlap_count(void) {
    return modules.overlaps;
}

static bool module_holds(const struct module *module, uintptr_t address) {
    return address - module->range.start < range_size(module->range);
}

bool modules_hold_own_code(uintptr_t address) {
    for (size_t index = 0; index < OWN_LIMIT && modules.own[index]; index++) {
        if (module_holds(modules.own[index], address)) {
            return true;
        }
    }
    return address > (uintptr_t)__start_binned_text && address <= (uintptr_t)__stop_binned_text;
}

bool modules_hold_loader(uintptr_t address) {
    return modules.loader && module_holds(modules.loader, address);
}

uintptr_t modules_shown_address(uintptr_t address) {
    for (const struct module *module = modules.overlaps ? modules.first : NULL; module;
         module = module->next) {
        if (module_holds(module, address) && !relaxed_load(&module->displaced)) {
            return address + module->shift;
        }
    }
    return address;
}

const struct module *modules_find(uintptr_t shown) {
    const struct module *module = modules.first;
    while (module && !module_holds(module, shown - module->shift)) {
        module = module->next;
    }
    return module;
}
