#include "daemon/ops/common/tuning.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "proto/names.h"
#include "shaders/constants.h"

/* lavapipe silently ends an invocation's loops after 65,535 iterations in all. */
#define CPU_SPINS 16384

static const struct tuning table[] = {
    [GPU_CLASS_NVIDIA] = {.threads = 256,
                          .column_threads = 128,
                          .max_threads = 1024,
                          .items = 32,
                          .row_items = 16,
                          .column_items = 16,
                          .copy_items = 16,
                          .lines = 8,
                          .row_team = 8,
                          .ragged_extent = 16,
                          .across = 32,
                          .widening = 4,
                          .wide_inner = 1024,
                          .short_tile = {256, 16},
                          .key_tile = {256, 22},
                          .pair_tile = {512, 22},
                          .wide_tile = {384, 15},
                          .count_tile = {512, 16},
                          .flat_tile = {256, 8},
                          .pick_tile = {256, 8},
                          .offset_tile = {256, 8},
                          .segment_tile = {128, 8},
                          .tail_tile = {128, 16},
                          .end_tile = {128, 4},
                          .window_tile = {512, 4},
                          .narrow_factor = 8,
                          .count_slots = 16,
                          .count_groups = 512,
                          .window = 4,
                          .look_back = 1,
                          .large_elements = 1 << 23,
                          .fold_threads = 1 << 17,
                          .specialise_after = 2,
                          .general_runs = UINT32_MAX,
                          .run_bytes = 1 << 25,
                          .max_pipelines = 224,
                          .spins = 1 << 22},
    /* Not measured: sizes that fit the registers of AMD's and Intel's GPUs. */
    [GPU_CLASS_OTHER] = {.threads = 256,
                         .column_threads = 256,
                         .max_threads = 512,
                         .items = 16,
                         .row_items = 16,
                         .column_items = 16,
                         .copy_items = 16,
                         .lines = 4,
                         .row_team = 8,
                         .ragged_extent = 16,
                         .across = 32,
                         .widening = 2,
                         .wide_inner = 1024,
                         .short_tile = {256, 8},
                         .key_tile = {256, 16},
                         .pair_tile = {256, 12},
                         .wide_tile = {256, 8},
                         .count_tile = {256, 16},
                         .flat_tile = {256, 4},
                         .pick_tile = {256, 16},
                         .offset_tile = {256, 8},
                         .segment_tile = {256, 8},
                         .tail_tile = {256, 8},
                         .end_tile = {256, 4},
                         .window_tile = {256, 8},
                         .narrow_factor = 4,
                         .count_slots = 16,
                         .count_groups = 256,
                         .window = 4,
                         .large_elements = 1 << 21,
                         .fold_threads = 1 << 18,
                         .specialise_after = 2,
                         .general_runs = UINT32_MAX,
                         .run_bytes = 1 << 25,
                         .max_pipelines = 224,
                         .spins = 1 << 20},
    /* Small tiles, because the time to compile a kernel for a CPU grows with its items. */
    [GPU_CLASS_CPU] = {.threads = 64,
                       .column_threads = 64,
                       .max_threads = 128,
                       .items = 8,
                       .row_items = 8,
                       .column_items = 8,
                       .copy_items = 8,
                       .lines = 2,
                       .row_team = 4,
                       .ragged_extent = 16,
                       .across = 16,
                       .widening = 2,
                       .wide_inner = 256,
                       .short_tile = {64, 4},
                       .key_tile = {64, 8},
                       .pair_tile = {64, 8},
                       .wide_tile = {64, 8},
                       .count_tile = {64, 8},
                       .flat_tile = {64, 2},
                       .pick_tile = {64, 8},
                       .offset_tile = {64, 4},
                       .segment_tile = {64, 2},
                       .tail_tile = {64, 2},
                       .end_tile = {64, 2},
                       .window_tile = {128, 4},
                       .narrow_factor = 1,
                       .count_slots = 8,
                       .count_groups = 16,
                       .window = 2,
                       .large_elements = 1 << 18,
                       .fold_threads = 1 << 12,
                       .specialise_after = 1024,
                       .general_runs = 1024,
                       .run_bytes = 1 << 14,
                       .max_pipelines = 64,
                       .spins = CPU_SPINS},
};

static const char *const class_names[] = {
    [GPU_CLASS_OTHER] = "other", [GPU_CLASS_NVIDIA] = "nvidia", [GPU_CLASS_CPU] = "cpu", NULL};

#define SETTING(field, least, most)                                                                \
    { #field, offsetof(struct tuning, field), least, most, true }
#define ANY_SIZE(field, least, most)                                                               \
    { #field, offsetof(struct tuning, field), least, most, false }

/* NOLINTNEXTLINE(bugprone-macro-parentheses): its argument is a name */
#define SHAPE(field) ANY_SIZE(field.threads, 32, 1024), ANY_SIZE(field.items, 1, 48)

static const struct setting {
    const char *name;
    size_t offset;
    uint32_t least, most;
    bool power_of_two;
} settings_table[] = {
    SETTING(threads, 32, 1024),
    SETTING(column_threads, 32, 1024),
    SETTING(max_threads, 32, 1024),
    SETTING(items, 8, 32),
    SETTING(row_items, 8, 32),
    SETTING(column_items, 8, 32),
    SETTING(copy_items, 8, 32),
    SETTING(lines, 1, MOST_LINES),
    SETTING(row_team, 1, 32),
    SETTING(across, 2, 256),
    SETTING(widening, 1, 32),
    SETTING(wide_inner, 1, 1 << 30),
    SETTING(ragged_extent, 1, 1 << 30),
    SETTING(no_f64, 0, 1),
    SETTING(look_back, 0, 1),
    SETTING(spins, 0, 1 << 24),
    SETTING(large_elements, 1, 1 << 30),
    SETTING(fold_threads, 1, 1 << 30),
    SHAPE(short_tile),
    SHAPE(key_tile),
    SHAPE(pair_tile),
    SHAPE(wide_tile),
    SHAPE(count_tile),
    SHAPE(flat_tile),
    SHAPE(pick_tile),
    SHAPE(offset_tile),
    SHAPE(segment_tile),
    SHAPE(tail_tile),
    SHAPE(end_tile),
    SHAPE(window_tile),
    SETTING(narrow_factor, 1, 64),
    SETTING(count_slots, 8, 32),
    ANY_SIZE(count_groups, 1, 1 << 20),
    ANY_SIZE(window, 1, 32),
    ANY_SIZE(specialise_after, 1, UINT32_MAX),
    ANY_SIZE(general_runs, 0, UINT32_MAX),
    ANY_SIZE(run_bytes, 1, UINT32_MAX),
    ANY_SIZE(max_pipelines, 1, 1 << 16),
};

/* The greatest that is not above n. */
static uint32_t power_of_two_below(uint32_t n) {
    return UINT32_C(1) << (31 - __builtin_clz(n));
}

/* A sort's workgroup is whole subgroups, which share out the digits evenly. Its shared memory holds
 * a tile or a row of counts for each subgroup, and less than two rows more. */
static void fit_shape(struct tile_shape *shape, const struct gpu_traits *traits) {
    uint32_t rows = traits->shared_bytes / 4 / DIGITS - 2, subgroup = traits->subgroup_size;
    uint32_t threads = MIN(MIN(shape->threads, traits->max_threads), rows * subgroup);
    threads = threads < DIGITS ? power_of_two_below(threads) : threads / subgroup * subgroup;
    shape->threads = MAX(threads, subgroup);
    shape->items = MIN(shape->items, rows * DIGITS / shape->threads);
}

static void fit_sorts(struct tuning *tuning, const struct gpu_traits *traits) {
    fit_shape(&tuning->short_tile, traits);
    fit_shape(&tuning->key_tile, traits);
    fit_shape(&tuning->pair_tile, traits);
    fit_shape(&tuning->wide_tile, traits);
    fit_shape(&tuning->count_tile, traits);
    tuning->count_slots =
        MIN(tuning->count_slots, power_of_two_below(traits->shared_bytes / 4 / DIGITS));
}

/* Shared memory holds 8 bytes for each item, and as many for each thread. */
static void fit_marked_shape(struct tile_shape *shape, const struct gpu_traits *traits) {
    uint32_t threads = MIN(MIN(shape->threads, traits->max_threads), traits->shared_bytes / 64);
    shape->threads = MAX(power_of_two_below(threads), traits->subgroup_size);
    shape->items =
        power_of_two_below(MIN(shape->items, traits->shared_bytes / 8 / shape->threads - 1));
}

static void fit_to_device(struct tuning *tuning, const struct gpu_traits *traits) {
    uint32_t most_threads = power_of_two_below(traits->max_threads);
    tuning->subgroup_size = traits->subgroup_size;
    tuning->has_f64 = traits->has_f64 && !tuning->no_f64;
    tuning->lockstep = traits->device_class == GPU_CLASS_CPU;
    tuning->is_nvidia = traits->device_class == GPU_CLASS_NVIDIA;
    tuning->threads = MIN(MAX(tuning->threads, traits->subgroup_size), most_threads);
    tuning->max_threads = MIN(MAX(tuning->max_threads, tuning->threads), most_threads);
    tuning->column_threads =
        MIN(MAX(tuning->column_threads, traits->subgroup_size), tuning->max_threads);
    tuning->across = MIN(tuning->across, tuning->column_threads);
    tuning->widening = MIN(tuning->widening, tuning->max_threads / tuning->column_threads);
    fit_sorts(tuning, traits);
    fit_marked_shape(&tuning->flat_tile, traits);
    fit_marked_shape(&tuning->pick_tile, traits);
    fit_marked_shape(&tuning->offset_tile, traits);
    fit_marked_shape(&tuning->segment_tile, traits);
    fit_marked_shape(&tuning->tail_tile, traits);
    fit_marked_shape(&tuning->end_tile, traits);
    fit_marked_shape(&tuning->window_tile, traits);
    if (traits->device_class == GPU_CLASS_CPU)
        tuning->spins = MIN(tuning->spins, CPU_SPINS);
}

struct tuning tuning_for(const struct gpu_traits *traits) {
    struct tuning tuning = table[traits->device_class];
    fit_to_device(&tuning, traits);
    return tuning;
}

/* Another class's sizes, but not what it says of the driver: look-back, and the cost of builds. */
static bool set_class(struct tuning *tuning, const char *value, size_t length,
                      struct error *error) {
    int row = names_find(class_names, value, length);
    if (row < 0)
        return FAIL(error, VKM_BAD_ARGUMENT, "class must be nvidia, other or cpu");
    const struct tuning before = *tuning;
    *tuning = table[row];
    tuning->look_back = before.look_back;
    tuning->no_f64 = before.no_f64;
    tuning->specialise_after = before.specialise_after;
    tuning->general_runs = before.general_runs;
    tuning->run_bytes = before.run_bytes;
    tuning->max_pipelines = before.max_pipelines;
    return true;
}

static bool set_number(struct tuning *tuning, const struct setting *setting, const char *value,
                       size_t length, struct error *error) {
    char *end = NULL;
    unsigned long number = strtoul(value, &end, 10);
    if (length == 0 || end != value + length || number < setting->least || number > setting->most ||
        (setting->power_of_two && (number & (number - 1))))
        return FAIL(error, VKM_BAD_ARGUMENT, "%s must be a %s from %u to %u", setting->name,
                    setting->power_of_two ? "power of two" : "whole number", setting->least,
                    setting->most);
    uint32_t narrow = (uint32_t)number;
    memcpy((char *)tuning + setting->offset, &narrow, sizeof narrow);
    return true;
}

static bool set_one(struct tuning *tuning, const char *text, size_t length, struct error *error) {
    const char *equals = memchr(text, '=', length);
    if (!equals)
        return FAIL(error, VKM_BAD_ARGUMENT, "\"%.*s\" is not NAME=VALUE", (int)length, text);
    size_t name_length = (size_t)(equals - text);
    size_t value_length = length - name_length - 1;
    if (name_is("class", text, name_length))
        return set_class(tuning, equals + 1, value_length, error);
    for (size_t i = 0; i < sizeof settings_table / sizeof *settings_table; i++) {
        if (name_is(settings_table[i].name, text, name_length))
            return set_number(tuning, &settings_table[i], equals + 1, value_length, error);
    }
    return FAIL(error, VKM_BAD_ARGUMENT, "\"%.*s\" is not a tuning value", (int)name_length, text);
}

bool tuning_override(struct tuning *tuning, const struct gpu_traits *traits, const char *settings,
                     struct error *error) {
    while (*settings) {
        size_t length = strcspn(settings, ",");
        if (!set_one(tuning, settings, length, error))
            return false;
        settings += length + (settings[length] == ',');
    }
    fit_to_device(tuning, traits);
    return true;
}

bool tuning_single_pass(const struct tuning *tuning) {
    return tuning->look_back;
}
