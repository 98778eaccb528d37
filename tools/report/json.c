#include "report.h"

#include <jansson.h>
#include <math.h>
#include <stdlib.h>

enum {
    FORMAT_VERSION = 1, // rises when a field goes or changes its meaning
    DIGITS = 13,        // enough for every byte of a terabyte
};

static json_t *text_encode(const char *text) {
    if (!text) {
        return json_null();
    }
    char *clean = text_as_utf8(text);
    json_t *string = json_string(clean);
    free(clean);
    return string;
}

static json_t *texts_encode(const char *const *texts) {
    json_t *array = json_array();
    for (; texts && *texts; texts++) {
        json_array_append_new(array, text_encode(*texts));
    }
    return array;
}

static json_t *series_encode(const struct series *series) {
    json_t *array = json_array();
    for (size_t i = 0; i < series->count; i++) {
        const struct series_point *point = &series->points[i];
        json_array_append_new(array, json_pack("[f, I]", point->seconds, (json_int_t)point->bytes));
    }
    return array;
}

static json_t *metric_encode(const struct report *report, enum metric metric, size_t allocator) {
    const struct summary *summary = &report->results[allocator].metrics[metric];
    if (!summary->count) {
        return json_null();
    }
    json_t *values = json_array();
    for (size_t run = 0; run < summary->count; run++) {
        json_array_append_new(values, json_real(summary->values[run]));
    }
    double ratio = report_ratio(report, metric, allocator, report->baseline);
    enum standing standing = report_standing(report, metric, allocator, report->baseline);
    return json_pack("{s:f, s:f, s:f, s:f, s:o, s:o, s:o}", "median", summary->median, "low",
                     summary->low, "high", summary->high, "spread", summary->spread, "ratio",
                     isnan(ratio) ? json_null() : json_real(ratio), "within_noise",
                     standing == STANDING_UNKNOWN ? json_null()
                                                  : json_boolean(standing == STANDING_NOISE),
                     "values", values);
}

static json_t *allocator_encode(const struct report *report, size_t index) {
    const struct allocator *allocator = &report->comparison->allocators[index];
    const struct result *result = &report->results[index];
    json_t *metrics = json_object();
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        json_object_set_new(metrics, rows[metric].key, metric_encode(report, metric, index));
    }
    json_t *object = json_object();
    json_object_set_new(object, "name", text_encode(allocator->name));
    json_object_set_new(object, "library", text_encode(allocator->library));
    json_object_set_new(object, "environment", texts_encode(allocator->environment));
    json_object_set_new(object, "unreached", text_encode(result->unreached));
    json_object_set_new(object, "metrics", metrics);
    json_object_set_new(object, "resident_series", series_encode(&result->resident));
    json_object_set_new(object, "live_series", series_encode(&result->live));
    return object;
}

void json_write(const struct report *report, FILE *stream) {
    const struct comparison *comparison = report->comparison;
    json_t *allocators = json_array();
    for (size_t i = 0; i < comparison->allocator_count; i++) {
        json_array_append_new(allocators, allocator_encode(report, i));
    }
    json_t *root =
        json_pack("{s:s, s:i, s:s, s:I}", "format", "binned-compare", "version", FORMAT_VERSION,
                  "binned", BND_VERSION, "runs", (json_int_t)comparison->runs);
    json_object_set_new(root, "command", texts_encode(comparison->arguments));
    json_object_set_new(root, "prepare", text_encode(comparison->prepare));
    json_object_set_new(root, "ready", text_encode(comparison->ready));
    json_object_set_new(root, "load", text_encode(comparison->load));
    json_object_set_new(root, "baseline",
                        text_encode(comparison->allocators[report->baseline].name));
    json_object_set_new(root, "allocators", allocators);
    json_dumpf(root, stream, JSON_INDENT(1) | JSON_REAL_PRECISION(DIGITS));
    fputc('\n', stream);
    json_decref(root);
}
