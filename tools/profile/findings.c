#include "findings.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

// With fewer samples than this, even a site that holds half is uncertain by a fifth.
static const double FEW_SAMPLES = 50;
// Any heap has some pinned bytes. This many are worth a word even if no sample explains them.
static const double NOTABLE_PINS = 1 << 20;

static void origin_write(const char *label, const struct profile *profile, FILE *stream) {
    time_t seconds = (time_t)(profile->time / MILLISECONDS_PER_SECOND);
    struct tm parts;
    char date[CELL_SIZE] = "";
    if (localtime_r(&seconds, &parts)) {
        strftime(date, sizeof date, "%F %T %Z", &parts);
    }
    if (profile->program && profile->reason) {
        text_line_write(stream, "%s%s, process %" PRIu64 ", %s snapshot of %s", label,
                        profile->program, profile->process, profile->reason, date);
    }
}

static void live_write(const struct snapshot *snapshot, FILE *stream) {
    const struct profile *profile = &snapshot->profile;
    struct amounts total = entries_sum(snapshot->entries).now;
    fprintf(stream, "Live: %s in %.0f block%s, ", BYTES_TEXT(total.bytes), total.blocks,
            round(total.blocks) == 1 ? "" : "s");
    if (!profile->rate) {
        fputs("counted exactly\n", stream);
        return;
    }
    fprintf(stream, "estimated from %.0f sample%s, one in %s%s\n", profile->samples,
            profile->samples == 1 ? "" : "s", BYTES_TEXT((double)profile->rate),
            profile->samples < FEW_SAMPLES ? " (few: lower the rate, or use --exact)" : "");
}

static double total_read(const struct snapshot *snapshot, const char *key) {
    return memory_number(snapshot->memory.root, "totals", key);
}

static void heap_write(const struct snapshot *snapshot, FILE *stream) {
    fprintf(
        stream, "Heap: %s resident: %s in use, %s free (%s pinned), %s of metadata\n",
        BYTES_TEXT(total_read(snapshot, "resident")), BYTES_TEXT(total_read(snapshot, "in_use")),
        BYTES_TEXT(total_read(snapshot, "cached") + total_read(snapshot, "free_resident")),
        BYTES_TEXT(total_read(snapshot, "pinned")), BYTES_TEXT(total_read(snapshot, "metadata")));
}

static char *summary_compose(const struct inquiry *inquiry) {
    char *text = NULL;
    size_t size = 0;
    FILE *stream = text_open(&text, &size);
    const struct snapshot *snapshots[] = {inquiry->base, inquiry->snapshot};
    for (size_t i = !inquiry->base; i < COUNT_OF(snapshots); i++) {
        origin_write(!inquiry->base ? ""
                     : i            ? "After: "
                                    : "Before: ",
                     &snapshots[i]->profile, stream);
        if (snapshots[i]->has_profile) {
            live_write(snapshots[i], stream);
        }
        if (snapshots[i]->memory.root) {
            heap_write(snapshots[i], stream);
        }
    }
    fclose(stream);
    return text;
}

enum layout { LAYOUT_LIVE, LAYOUT_GROWTH, LAYOUT_PINNED };

struct listing {
    const char *title;
    enum layout layout;
    enum grouping grouping;
    size_t top, stacks; // as in the inquiry
};

static enum ranking listing_ranking(const struct listing *listing) {
    return listing->layout == LAYOUT_PINNED ? RANK_PINNED : RANK_GROWTH;
}

static char *change_format(double bytes) {
    return text_format("%s%s", bytes > 0 ? "+" : "", BYTES_TEXT(round(bytes) + 0.0));
}

static void figures_add(struct grid *grid, enum layout layout, const struct entry *row,
                        const struct entry *total) {
    if (layout == LAYOUT_GROWTH) {
        grid_add(grid, change_format(row->now.bytes - row->before.bytes));
        grid_add(grid, text_format("%+.0f", round(row->now.blocks - row->before.blocks) + 0.0));
        grid_add_quantity(grid, row->before.bytes, UNIT_BYTES);
        grid_add_quantity(grid, row->now.bytes, UNIT_BYTES);
        return;
    }
    if (layout == LAYOUT_PINNED) {
        grid_add_quantity(grid, row->now.pinned, UNIT_BYTES);
        grid_add_share(grid, row->now.pinned, total->now.pinned);
    }
    grid_add_quantity(grid, row->now.bytes, UNIT_BYTES);
    if (layout == LAYOUT_LIVE) {
        grid_add_share(grid, row->now.bytes, total->now.bytes);
    }
    grid_add_quantity(grid, row->now.blocks, UNIT_COUNT);
}

// Sums of the same estimates in another order differ in their last digits.
static bool group_is_empty(const struct group *group, enum ranking ranking) {
    const struct entry *sum = &group->sum;
    return fabs(entry_weight(sum, ranking)) < 1 &&
           (ranking == RANK_PINNED || fabs(sum->now.blocks - sum->before.blocks) < 1);
}

static char *stacks_compose(const struct listing *listing, struct entries members) {
    char *text = NULL;
    size_t size = 0;
    FILE *stream = text_open(&text, &size);
    enum ranking ranking = listing_ranking(listing);
    struct groups stacks = groups_make(members, BY_STACK, ranking);
    size_t count = 0;
    for (size_t i = 0; i < stacks.count; i++) {
        if (group_is_empty(&stacks.items[i], ranking) || ++count > listing->stacks) {
            continue;
        }
        double weight = entry_weight(&stacks.items[i].sum, ranking);
        fprintf(stream, "%s%s through\n", listing->layout == LAYOUT_GROWTH && weight > 0 ? "+" : "",
                BYTES_TEXT(weight));
        trace_write(stacks.items[i].sum.trace, "  ", stream);
    }
    if (count > listing->stacks) {
        fprintf(stream, "(%zu more)\n", count - listing->stacks);
    }
    free(stacks.items);
    fclose(stream);
    return text;
}

static struct grid listing_fill(const struct listing *listing, struct entries entries) {
    static const char *const headings[] = {[LAYOUT_LIVE] = "Live|Share|Blocks",
                                           [LAYOUT_GROWTH] = "Growth|Blocks|Before|After",
                                           [LAYOUT_PINNED] = "Pinned|Share|Live|Blocks"};
    bool by_class = listing->grouping == BY_CLASS;
    char *all = text_format("%s|%s", headings[listing->layout], by_class ? "Class" : "Call site");
    struct grid grid = grid_new(listing->title, all, true);
    free(all);
    struct entry total = entries_sum(entries), rest = {0};
    struct groups groups = groups_make(entries, listing->grouping, listing_ranking(listing));
    size_t count = 0;
    for (size_t i = 0; i < groups.count; i++) {
        const struct group *group = &groups.items[i];
        if (group_is_empty(group, listing_ranking(listing))) {
            continue;
        }
        if (++count > listing->top) {
            entry_add(&rest, &group->sum);
            continue;
        }
        const char *site = group->sum.site ? group->sum.site->text : NO_STACK;
        figures_add(&grid, listing->layout, &group->sum, &total);
        grid_add(&grid, text_printable(by_class ? group->sum.class_name : site))->details =
            listing->stacks ? stacks_compose(listing, group->members) : NULL;
    }
    if (count > listing->top) {
        figures_add(&grid, listing->layout, &rest, &total);
        grid_add(&grid, text_format("(%zu more)", count - listing->top));
    }
    if (!count) {
        grid.note = text_format(listing->layout == LAYOUT_GROWTH ? "Nothing changed." : "None.");
    }
    free(groups.items);
    return grid;
}

static void entries_add(struct entries *entries, struct entry entry, bool is_base) {
    if (is_base) {
        entry.before = entry.now;
        entry.now = (struct amounts){0};
    }
    ARRAY_APPEND(entries->items, entries->count, entry);
}

static void records_add(struct entries *entries, const struct snapshot *snapshot, bool is_base,
                        bool only_objects) {
    for (size_t i = 0; snapshot && i < snapshot->entries.count; i++) {
        if (!only_objects || snapshot->entries.items[i].class_name) {
            entries_add(entries, snapshot->entries.items[i], is_base);
        }
    }
}

static void census_add(struct entries *entries, const struct snapshot *snapshot, bool is_base) {
    const json_t *classes = snapshot ? json_object_get(snapshot->memory.root, "objects") : NULL;
    for (size_t i = 0; i < json_array_size(classes); i++) {
        const json_t *class = json_array_get(classes, i);
        struct entry entry = {.now.blocks = memory_number(class, NULL, "count"),
                              .now.bytes = memory_number(class, NULL, "bytes"),
                              .class_name = memory_text(class, NULL, "class")};
        entries_add(entries, entry, is_base);
    }
}

static void findings_add(struct findings *findings, struct grid grid) {
    ARRAY_APPEND(findings->grids, findings->grid_count, grid);
}

static void sites_gather(struct findings *findings, const struct inquiry *inquiry) {
    struct entries entries = {0};
    records_add(&entries, inquiry->snapshot, false, false);
    records_add(&entries, inquiry->base, true, false);
    struct listing listing = {inquiry->base ? "Growth by call site" : "Call sites by live bytes",
                              inquiry->base ? LAYOUT_GROWTH : LAYOUT_LIVE, BY_SITE, inquiry->top,
                              inquiry->stacks};
    findings_add(findings, listing_fill(&listing, entries));
    free(entries.items);
}

// The memory report counts every object; the profile is the next best.
static void classes_gather(struct findings *findings, const struct inquiry *inquiry) {
    struct entries entries = {0};
    if (inquiry->snapshot->memory.root && (!inquiry->base || inquiry->base->memory.root)) {
        census_add(&entries, inquiry->snapshot, false);
        census_add(&entries, inquiry->base, true);
    } else {
        records_add(&entries, inquiry->snapshot, false, true);
        records_add(&entries, inquiry->base, true, true);
    }
    struct listing listing = {inquiry->base ? "Growth by object class" : "Objects by class",
                              inquiry->base ? LAYOUT_GROWTH : LAYOUT_LIVE, BY_CLASS, inquiry->top,
                              0};
    if (entries.count) {
        findings_add(findings, listing_fill(&listing, entries));
    }
    free(entries.items);
}

static void pins_gather(struct findings *findings, const struct inquiry *inquiry) {
    const struct snapshot *snapshot = inquiry->snapshot;
    struct listing listing = {"Who pins the heap", LAYOUT_PINNED, BY_SITE, inquiry->top,
                              inquiry->stacks};
    struct grid grid = listing_fill(&listing, snapshot->entries);
    free(grid.note);
    grid.note = NULL;
    size_t size = 0;
    FILE *note = text_open(&grid.note, &size);
    fputs("Free memory that stays resident because it shares pages with these blocks.", note);
    if (snapshot->memory.root) {
        fprintf(note, "\nThe %s blocks account for %s, and the heap has %s.",
                snapshot->profile.rate ? "sampled" : "recorded",
                BYTES_TEXT(entries_sum(snapshot->entries).now.pinned),
                BYTES_TEXT(total_read(snapshot, "pinned")));
    }
    fclose(note);
    findings_add(findings, grid);
}

struct findings findings_gather(const struct inquiry *inquiry) {
    const struct snapshot *snapshot = inquiry->snapshot;
    struct findings findings = {.summary = summary_compose(inquiry)};
    struct amounts total = entries_sum(snapshot->entries).now;
    bool has_pins = total.pinned > 0 ||
                    (snapshot->has_profile && total_read(snapshot, "pinned") >= NOTABLE_PINS);
    // Where more is pinned than is live, that is the finding.
    bool pins_first = !inquiry->base && total.pinned > total.bytes;
    if (pins_first) {
        pins_gather(&findings, inquiry);
    }
    if (snapshot->has_profile) {
        sites_gather(&findings, inquiry);
    }
    classes_gather(&findings, inquiry);
    if (has_pins && !pins_first && !inquiry->base) {
        pins_gather(&findings, inquiry);
    }
    if (inquiry->with_memory && snapshot->memory.root) {
        findings_add(&findings, memory_totals(&snapshot->memory));
        findings_add(&findings, memory_size_classes(&snapshot->memory));
    }
    return findings;
}

void findings_free(struct findings *findings) {
    for (size_t i = 0; i < findings->grid_count; i++) {
        grid_free(&findings->grids[i]);
    }
    free(findings->grids);
    free(findings->summary);
}

void findings_write_text(const struct findings *findings, FILE *stream) {
    fputs(findings->summary, stream);
    for (size_t i = 0; i < findings->grid_count; i++) {
        grid_write_text(&findings->grids[i], stream);
    }
}
