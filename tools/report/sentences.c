// What a report says in words.
#include "report.h"

#include "tools/common/support.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

// Below this share of the heap, malloc is not where the program gets its memory.
static const double LEAST_LIVE_SHARE = 0.25;
static const double LEAST_TELLING_HEAP = 16 << 20;

static void word_quote(FILE *stream, const char *word) {
    bool plain = *word;
    for (const char *cursor = word; *cursor; cursor++) {
        plain &= isalnum((unsigned char)*cursor) || strchr("_-+=/.,:@%", *cursor);
    }
    fputs(plain ? "" : "'", stream);
    for (const char *cursor = word; *cursor; cursor++) {
        if (*cursor == '\'') {
            fputs("'\\''", stream);
        } else {
            fputc(iscntrl((unsigned char)*cursor) && !strchr("\n\t", *cursor) ? '?' : *cursor,
                  stream);
        }
    }
    fputs(plain ? "" : "'", stream);
}

char *report_command(const struct report *report) {
    char *text = NULL;
    size_t size = 0;
    FILE *stream = text_open(&text, &size);
    for (const char *const *word = report->comparison->arguments; *word; word++) {
        word_quote(stream, *word);
        fputs(word[1] ? " " : "", stream);
    }
    fclose(stream);
    return text;
}

static void difference_write(FILE *stream, const struct report *report, enum metric metric,
                             size_t other, const char *noun) {
    enum standing standing = report_standing(report, metric, 0, other);
    double ratio = report_ratio(report, metric, 0, other);
    double percent = fabs(ratio - 1) * 100;
    if (standing == STANDING_NOISE || isnan(ratio)) {
        fprintf(stream, "%s within the noise", noun);
    } else {
        fprintf(stream, "%.*f%% %s %s", percent < 9.95, percent, ratio < 1 ? "less" : "more", noun);
    }
}

char *report_verdicts(const struct report *report) {
    const struct comparison *comparison = report->comparison;
    char *text = NULL;
    size_t size = 0;
    FILE *stream = text_open(&text, &size);
    if (comparison->runs < SUMMARY_FEWEST_RUNS) {
        fprintf(stream, "It takes %d runs or more to tell a difference from noise.\n",
                SUMMARY_FEWEST_RUNS);
    } else {
        for (size_t other = 1; other < comparison->allocator_count; other++) {
            fprintf(stream, "%s against %s: ", comparison->allocators[0].name,
                    comparison->allocators[other].name);
            difference_write(stream, report, METRIC_WALL, other, "wall time");
            fputs(", ", stream);
            difference_write(stream, report, METRIC_PEAK_RESIDENT, other, "peak memory");
            fputs(".\n", stream);
        }
    }
    fclose(stream);
    return text;
}

static void warnings_write(FILE *stream, const struct report *report) {
    const char *unreached = NULL;
    bool mostly_elsewhere = true;
    for (size_t i = 0; i < report->comparison->allocator_count; i++) {
        const struct result *result = &report->results[i];
        double heap = result->metrics[METRIC_PEAK_HEAP].median;
        unreached = unreached ? unreached : result->unreached;
        mostly_elsewhere &= heap > LEAST_TELLING_HEAP &&
                            result->metrics[METRIC_PEAK_LIVE].median < LEAST_LIVE_SHARE * heap;
    }
    if (unreached) {
        fprintf(stream,
                "Warning: the meter did not reach '%s', so it may not have used these "
                "allocators.\n",
                unreached);
    } else if (mostly_elsewhere) {
        fputs("Most of this program's memory is not live in malloc (for Python, set "
              "PYTHONMALLOC=malloc).\n",
              stream);
    }
}

char *report_notes(const struct report *report) {
    const struct comparison *comparison = report->comparison;
    char *text = NULL;
    size_t size = 0;
    FILE *stream = text_open(&text, &size);
    fprintf(stream,
            "Medians of %zu run%s, ± half the range between the quartiles. Lower is better.\n"
            "A ratio with ~ is within the noise.\n",
            comparison->runs, comparison->runs == 1 ? "" : "s");
    if (!comparison->skip_live) {
        fputs("Live is requested and not yet freed; heap is anonymous resident memory; waste is "
              "heap - live.\n",
              stream);
    }
    if (comparison->load) {
        fputs("Wall time is the load's. The other figures are the server's.\n", stream);
    }
    for (size_t i = 0; i < comparison->allocator_count; i++) {
        const struct allocator *allocator = &comparison->allocators[i];
        for (const char *const *entry = allocator->environment; entry && *entry; entry++) {
            fprintf(stream, "%s ran with %s\n", allocator->name, *entry);
        }
    }
    warnings_write(stream, report);
    fclose(stream);
    return text;
}
