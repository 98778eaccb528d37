#include "heap_file.h"

#include "allocator/options.h"
#include "leaks.h"
#include "modules.h"
#include "output.h"
#include "sampler.h"
#include "snapshot.h"

#include <inttypes.h>

#define FORMAT_VERSION 1

static bool site_is_omitted(const struct site *site) {
    return occasion.omits_runtimes && leaks_belong_to_runtime(site->stack);
}

static void header_write(void) {
    struct amount totals[2] = {0}; // by whether they are omitted
    for (const struct site *site = sites_newest(); site; site = site->next) {
        struct amount *total = &totals[site->found.blocks && site_is_omitted(site)];
        total->blocks += site->found.blocks;
        total->bytes += site->found.bytes;
    }
    output_print("heap profile: %zu: %zu [0: 0] @ ", totals[false].blocks, totals[false].bytes);
    if (sampler_rate == BND_PROFILE_EXACT) {
        output_text("heapprofile");
    } else {
        output_print("heap_v2/%zu", sampler_rate ? sampler_rate : option_get(OPTION_PROFILE_RATE));
    }
    output_print("\n# binned %d\n# process %d ", FORMAT_VERSION, (int)occasion.process);
    output_name(modules_program());
    output_print("\n# snapshot %s %" PRIu64 "\n", occasion.reason, occasion.time);
    if (occasion.omits_runtimes) {
        output_print("# runtime %zu %zu\n", totals[true].blocks, totals[true].bytes);
    }
    if (sampler_lost()) {
        output_print("# lost %zu\n", sampler_lost());
    }
}

static void module_write(const struct module *module) {
    output_text("# module");
    output_address(module->bias + module->shift);
    output_address(module->range.start + module->shift);
    output_address(module->range.end + module->shift);
    output_print(" %s ", *module->build_id ? module->build_id : "-");
    output_name(module->path);
    output_text("\n");
}

// In the form of /proc/PID/maps.
static void mappings_write(const struct module *module) {
    for (const struct module_code *code = module->code; code < module->code + module->code_count;
         code++) {
        output_print("%08" PRIxPTR "-%08" PRIxPTR " r-xp %08zx 00:00 0 ",
                     code->range.start + module->shift, code->range.end + module->shift,
                     code->file_offset);
        output_name(module->path);
        output_text("\n");
    }
}

static void site_write(const struct site *site) {
    size_t pinned = (size_t)(site->pinned + 0.5);
    if (pinned) {
        output_print("# pinned %zu\n", pinned);
    }
    if (site->class_name) {
        output_text("# class ");
        output_name(site->class_name);
        output_text("\n");
    }
    output_print("%zu: %zu [0: 0] @", site->found.blocks, site->found.bytes);
    uintptr_t frames[STACK_DEPTH];
    size_t depth = stack_unfold(site->stack, frames);
    for (size_t index = 0; index < depth; index++) {
        output_address(frames[index]);
    }
    output_text("\n");
}

void heap_file_write(void) {
    header_write();
    for (const struct module *module = modules_first(); module; module = module->next) {
        module_write(module);
    }
    for (const struct site *site = sites_newest(); site; site = site->next) {
        if (site->found.blocks && !site_is_omitted(site)) {
            site_write(site);
        }
    }
    output_text("\nMAPPED_LIBRARIES:\n");
    for (const struct module *module = modules_first(); module; module = module->next) {
        // The vDSO is no file, and readers would complain of that.
        if (*module->path == '/') {
            mappings_write(module);
        }
    }
    output_text("# end\n");
}
