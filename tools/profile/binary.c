// libdw's own searches by address are linear, and miss what clang compiled, so the symbols, units
// and functions are each sorted here once.
#include "binary.h"

#include "tools/common/support.h"
#include "tools/common/text.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

char *__cxa_demangle(const char *name, char *buffer, size_t *size, int *status);

struct ranges {
    struct range *items; // by start, once sorted
    size_t count;
};

struct range {
    uint64_t start, end;
    const char *name; // of a symbol
    size_t index;     // of a unit
    Dwarf_Die die;    // of a function
};

struct compile_unit {
    Dwarf_Die lines; // has the line table
    Dwarf_Die body;  // has the functions: another file's with -gsplit-dwarf
    bool indexed;    // `functions` is filled
    struct ranges functions;
};

struct binary {
    Dwfl *session;
    Dwfl_Module *module;
    Dwarf_Addr debug_bias; // what addresses exceed those of the debug information by
    char *build_id;
    struct ranges symbols;
    struct ranges unit_ranges;
    struct compile_unit *units;
    size_t unit_count;
};

static void ranges_add(struct ranges *ranges, struct range range) {
    ARRAY_APPEND(ranges->items, ranges->count, range);
}

// Code that the linker dropped keeps its debug information, at address 0.
static void ranges_add_die(struct ranges *ranges, Dwarf_Die *die, size_t index) {
    Dwarf_Addr base = 0, start = 0, end = 0;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;) {
        if (start && start < end) {
            ranges_add(ranges, (struct range){start, end, .index = index, .die = *die});
        }
    }
}

// Of aliases, the one with the fewest leading underscores comes last, and is found.
static int range_compare(const void *left, const void *right) {
    const struct range *a = left, *b = right;
    if (a->start != b->start || !a->name) {
        return ORDER_OF(a->start, b->start);
    }
    return ORDER_OF(strspn(b->name, "_"), strspn(a->name, "_"));
}

static void ranges_sort(struct ranges *ranges) {
    array_sort(ranges->items, ranges->count, sizeof *ranges->items, range_compare);
}

static struct range *ranges_find(const struct ranges *ranges, uint64_t address) {
    size_t low = 0;
    for (size_t high = ranges->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (ranges->items[middle].start <= address) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low && address < ranges->items[low - 1].end ? &ranges->items[low - 1] : NULL;
}

static void symbols_index(struct binary *binary) {
    int count = dwfl_module_getsymtab(binary->module);
    for (int i = 0; i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr start = 0;
        const char *name =
            dwfl_module_getsym_info(binary->module, i, &symbol, &start, NULL, NULL, NULL);
        if (name && *name && symbol.st_size && GELF_ST_TYPE(symbol.st_info) == STT_FUNC) {
            ranges_add(&binary->symbols,
                       (struct range){start, start + symbol.st_size, .name = name});
        }
    }
    ranges_sort(&binary->symbols);
}

static void units_index(struct binary *binary) {
    Dwarf *debug = dwfl_module_getdwarf(binary->module, &binary->debug_bias);
    struct compile_unit unit = {0};
    uint8_t type = 0;
    for (Dwarf_CU *at = NULL;
         debug && dwarf_get_units(debug, at, &at, NULL, &type, &unit.lines, &unit.body) == 0;) {
        if (type != DW_UT_skeleton || !unit.body.addr) {
            unit.body = unit.lines;
        }
        ranges_add_die(&binary->unit_ranges, &unit.lines, binary->unit_count);
        ARRAY_APPEND(binary->units, binary->unit_count, unit);
    }
    ranges_sort(&binary->unit_ranges);
}

static char *build_id_read(Dwfl_Module *module) {
    const unsigned char *bytes = NULL;
    int count = dwfl_module_build_id(module, &bytes, &(GElf_Addr){0});
    char *text = array_new(count > 0 ? 2 * (size_t)count + 1 : 1, 1);
    for (int i = 0; i < count; i++) {
        sprintf(text + 2 * i, "%02x", bytes[i]);
    }
    return text;
}

struct binary *binary_open(const char *path, const char **reason) {
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = dwfl_standard_find_debuginfo};
    unsetenv("DEBUGINFOD_URLS"); // or libdw would tell a server what is being profiled
    struct stat status;
    errno = 0;
    int file =
        stat(path, &status) == 0 && S_ISREG(status.st_mode) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (file < 0) {
        *reason = errno ? strerror(errno) : "not a regular file";
        return NULL;
    }
    struct binary *binary = array_new(1, sizeof *binary);
    binary->session = dwfl_begin(&callbacks);
    binary->module = dwfl_report_elf(binary->session, path, path, file, 0, true);
    if (!binary->module) {
        *reason = dwfl_errmsg(-1);
        close(file);
        binary_close(binary);
        return NULL;
    }
    dwfl_report_end(binary->session, NULL, NULL);
    symbols_index(binary);
    units_index(binary);
    binary->build_id = build_id_read(binary->module);
    return binary;
}

void binary_close(struct binary *binary) {
    if (!binary) {
        return;
    }
    for (size_t i = 0; i < binary->unit_count; i++) {
        free(binary->units[i].functions.items);
    }
    free(binary->units);
    free(binary->unit_ranges.items);
    free(binary->symbols.items);
    free(binary->build_id);
    dwfl_end(binary->session);
    free(binary);
}

const char *binary_build_id(const struct binary *binary) {
    return binary->build_id;
}

bool binary_has_lines(const struct binary *binary) {
    return binary->unit_ranges.count;
}

bool binary_defines(const struct binary *binary, const char *function) {
    for (size_t i = 0; i < binary->symbols.count; i++) {
        if (strcmp(binary->symbols.items[i].name, function) == 0) {
            return true;
        }
    }
    return false;
}

uint64_t binary_address(const struct binary *binary, uint64_t offset) {
    Elf *elf = dwfl_module_getelf(binary->module, &(GElf_Addr){0});
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
        if (segment.p_type == PT_LOAD && offset - segment.p_offset < segment.p_filesz) {
            return offset - segment.p_offset + segment.p_vaddr;
        }
    }
    return offset;
}

static bool name_is_mangled(const char *name) {
    return name && text_starts_with(name, "_Z");
}

// Drops a symbol's version, and what the compiler appends to the names of its copies.
static struct frame frame_named(const char *name) {
    if (!name) {
        return (struct frame){0};
    }
    char *bare = text_format("%.*s", (int)strcspn(name, "@"), name);
    char *demangled = name_is_mangled(bare) ? __cxa_demangle(bare, NULL, NULL, NULL) : NULL;
    char *clone = demangled ? strstr(demangled, " [clone ") : NULL;
    if (clone) {
        *clone = '\0';
    }
    // The mangled name tells the namespace best, since the other may start with a return type.
    struct frame frame = {
        .function = text_printable(demangled ? demangled : bare),
        .standard = fnmatch("_Z?(N|NK)@(S[tabsiod]|9__gnu_cxx)*", bare, FNM_EXTMATCH) == 0};
    free(demangled);
    free(bare);
    return frame;
}

// `symbol` is NULL for inlined code. A static C++ function has its mangled name only there.
static const char *function_name(Dwarf_Die *function, const char *symbol) {
    Dwarf_Attribute attribute;
    const char *name =
        dwarf_formstring(dwarf_attr_integrate(function, DW_AT_linkage_name, &attribute));
    if (name_is_mangled(name)) {
        return name;
    }
    name = dwarf_diename(function);
    return !name || name_is_mangled(symbol) ? symbol : name;
}

static int function_index(Dwarf_Die *function, void *ranges) {
    ranges_add_die(ranges, function, 0);
    return DWARF_CB_OK;
}

static struct range *function_find(struct compile_unit *unit, uint64_t address) {
    if (!unit->indexed) {
        dwarf_getfuncs(&unit->body, function_index, &unit->functions, 0);
        ranges_sort(&unit->functions);
        unit->indexed = true;
    }
    return ranges_find(&unit->functions, address);
}

// Replaces `scope` with the next call inlined into it that holds the address.
static bool scope_descend(Dwarf_Die *scope, uint64_t address) {
    Dwarf_Die child;
    for (int status = dwarf_child(scope, &child); status == 0;) {
        int tag = dwarf_tag(&child);
        bool holds = tag != DW_TAG_subprogram && dwarf_haspc(&child, address) > 0;
        if (holds && tag == DW_TAG_inlined_subroutine) {
            *scope = child;
            return true;
        }
        status = holds ? dwarf_child(&child, &child) : dwarf_siblingof(&child, &child);
    }
    return false;
}

static void frame_place(struct frame *frame, const char *file, int line) {
    frame->file = file && line > 0 ? text_printable(file) : NULL;
    frame->line = frame->file ? line : 0;
}

static void frame_place_at_call(struct frame *frame, struct compile_unit *unit, Dwarf_Die *call) {
    Dwarf_Attribute attribute;
    Dwarf_Word file = 0, line = 0;
    Dwarf_Files *files = NULL;
    if (dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &file) == 0 &&
        dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &line) == 0 &&
        dwarf_getsrcfiles(&unit->lines, &files, NULL) == 0) {
        frame_place(frame, dwarf_filesrc(files, file, NULL, NULL), (int)line);
    }
}

struct frame *binary_frames(struct binary *binary, uint64_t address, size_t *count) {
    const struct range *symbol = ranges_find(&binary->symbols, address);
    const char *name = symbol ? symbol->name : NULL;
    address -= binary->debug_bias;
    const struct range *covering = ranges_find(&binary->unit_ranges, address);
    struct compile_unit *unit = covering ? &binary->units[covering->index] : NULL;
    const struct range *function = unit ? function_find(unit, address) : NULL;
    Dwarf_Die scope = function ? function->die : (Dwarf_Die){0};

    // Built from the outside in: each inlined call gives the line of the frame around it.
    struct frame *frames = array_new(1, sizeof *frames);
    *frames = frame_named(function ? function_name(&scope, name) : name);
    for (*count = 1; function && scope_descend(&scope, address); ++*count) {
        frame_place_at_call(frames, unit, &scope);
        frames = array_resize(frames, *count + 1, sizeof *frames);
        memmove(frames + 1, frames, *count * sizeof *frames);
        *frames = frame_named(function_name(&scope, NULL));
        frames->inlined = true;
    }
    Dwarf_Line *row = unit ? dwarf_getsrc_die(&unit->lines, address) : NULL;
    int line = 0;
    if (row && dwarf_lineno(row, &line) == 0) {
        frame_place(frames, dwarf_linesrc(row, NULL, NULL), line);
    }
    return frames;
}
