#include "daemon/ops/common/tuning.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "proto/containers.h"
#include "proto/names.h"
#include "shaders/lib/args.h"

/* lavapipe silently ends an invocation's loops after 65,535 iterations in all. */
#define CPU_SPINS 16384

static const char *const class_names[] = {
    [GPU_CLASS_OTHER] = "other", [GPU_CLASS_NVIDIA] = "nvidia", [GPU_CLASS_CPU] = "cpu", NULL};

enum {
    POWER_OF_TWO = 1, /* The value must be a power of two. */
    OF_DRIVER = 2     /* The value describes the driver, so `class=` leaves it alone. */
};

/* One field of struct tuning, with the range that --tune accepts and its default for each class. */
struct setting {
    const char *name;
    size_t offset;
    uint32_t min, max, flags;
    uint32_t defaults[GPU_CLASS_CPU + 1];
};

/* clang-format off */
#define SETTING(field, nvidia, other, cpu, min, max, flags)                                        \
    {#field, offsetof(struct tuning, field), min, max, flags,                                      \
     {[GPU_CLASS_NVIDIA] = (nvidia), [GPU_CLASS_OTHER] = (other), [GPU_CLASS_CPU] = (cpu)}}
/* NOLINTBEGIN(bugprone-macro-parentheses): `field` is a name */
#define TILE(field, nv_threads, nv_items, other_threads, other_items, cpu_threads, cpu_items)      \
    SETTING(field.threads, nv_threads, other_threads, cpu_threads, 32, 1024, 0),                   \
    SETTING(field.items, nv_items, other_items, cpu_items, 1, 48, 0)
/* NOLINTEND(bugprone-macro-parentheses) */

/* NVIDIA's values are measured on an H100. Those for other GPUs are not measured: they are sizes
 * that fit the registers of AMD's and Intel's. A CPU gets small tiles, because the time to compile
 * a kernel for it grows with the kernel's items. */
static const struct setting settings_table[] = {
    /*      field             NVIDIA      other       CPU        min max         flags */
    SETTING(threads,          256,        256,        64,        32, 1024,       POWER_OF_TWO),
    SETTING(column_threads,   128,        256,        64,        32, 1024,       POWER_OF_TWO),
    SETTING(max_threads,      1024,       512,        128,       32, 1024,       POWER_OF_TWO),
    SETTING(items,            32,         16,         8,         8,  32,         POWER_OF_TWO),
    SETTING(row_items,        16,         16,         8,         8,  32,         POWER_OF_TWO),
    SETTING(column_items,     16,         16,         8,         8,  32,         POWER_OF_TWO),
    SETTING(copy_items,       16,         16,         8,         8,  32,         POWER_OF_TWO),
    SETTING(lines,            8,          4,          2,         1,  MAX_LINES, POWER_OF_TWO),
    SETTING(row_team,         8,          8,          4,         1,  32,         POWER_OF_TWO),
    SETTING(across,           32,         32,         16,        2,  256,        POWER_OF_TWO),
    SETTING(widening,         4,          2,          2,         1,  32,         POWER_OF_TWO),
    SETTING(wide_inner,       1024,       1024,       256,       1,  1 << 30,    POWER_OF_TWO),
    SETTING(ragged_extent,    16,         16,         16,        1,  1 << 30,    POWER_OF_TWO),
    SETTING(no_f64,           0,          0,          0,         0,  1, POWER_OF_TWO | OF_DRIVER),
    SETTING(look_back,        1,          0,          0,         0,  1, POWER_OF_TWO | OF_DRIVER),
    SETTING(timestamps,       1,          1,          0,         0,  1, POWER_OF_TWO | OF_DRIVER),
    SETTING(spins,            1 << 22,    1 << 20,    CPU_SPINS, 0,  1 << 24,    POWER_OF_TWO),
    SETTING(bus_bytes,        3 << 18,    0,          0,         0,  1 << 30,    OF_DRIVER),
    SETTING(large_elements,   1 << 23,    1 << 21,    1 << 18,   1,  1 << 30,    POWER_OF_TWO),
    SETTING(fold_threads,     1 << 17,    1 << 18,    1 << 12,   1,  1 << 30,    POWER_OF_TWO),
    SETTING(narrow_factor,    8,          4,          1,         1,  64,         POWER_OF_TWO),
    SETTING(max_rounds,       64,         16,         64,        1,  64,         POWER_OF_TWO),
    SETTING(count_slots,      16,         16,         8,         8,  32,         POWER_OF_TWO),
    SETTING(count_groups,     512,        256,        16,        1,  1 << 20,    0),
    SETTING(window,           4,          4,          2,         1,  32,         0),
    SETTING(specialise_after, 2,          2,          1024,      1,  UINT32_MAX, OF_DRIVER),
    SETTING(general_runs,     UINT32_MAX, UINT32_MAX, 1024,      0,  UINT32_MAX, OF_DRIVER),
    SETTING(run_bytes,        1 << 25,    1 << 25,    1 << 14,   1,  UINT32_MAX, OF_DRIVER),
    SETTING(max_pipelines,    224,        224,        64,        1,  1 << 16,    OF_DRIVER),
    SETTING(polling,          1,          0,          0,         0,  1,          OF_DRIVER),
    SETTING(linger_us,        1000,       1000,       20000,     1,  1000000,    OF_DRIVER),
    SETTING(patience,         1 << 14,    1 << 14,    CPU_SPINS, 1,  1 << 20,    OF_DRIVER),
    SETTING(lifetime,         1 << 20,    1 << 20,    CPU_SPINS, 1,  1 << 22,    OF_DRIVER),
    SETTING(couriers,         3,          3,          1,         0,  8,          OF_DRIVER),
    /* Each class has a pair: threads, items. */
    TILE(short_tile,   256, 16,   256, 8,    64, 4),
    TILE(key_tile,     256, 22,   256, 16,   64, 8),
    TILE(pair_tile,    512, 22,   256, 12,   64, 8),
    TILE(wide_tile,    384, 15,   256, 8,    64, 8),
    TILE(count_tile,   512, 16,   256, 16,   64, 8),
    TILE(flat_tile,    256, 8,    256, 4,    64, 2),
    TILE(pick_tile,    256, 8,    256, 16,   64, 8),
    TILE(offset_tile,  256, 8,    256, 8,    64, 4),
    TILE(segment_tile, 128, 8,    256, 8,    64, 2),
    TILE(tail_tile,    128, 16,   256, 8,    64, 2),
    TILE(end_tile,     128, 4,    256, 4,    64, 2),
    TILE(window_tile,  512, 4,    256, 8,    128, 4),
    TILE(scatter_tile, 512, 8,    256, 4,    64, 2),
};
/* clang-format on */

#define SETTINGS_END (settings_table + COUNT(settings_table))

static void store(struct tuning *tuning, const struct setting *setting, uint32_t value) {
    memcpy((char *)tuning + setting->offset, &value, sizeof value);
}

/* Gives every setting the class's default, except those that have one of the flags in `except`. */
static void store_defaults(struct tuning *tuning, enum gpu_class class, uint32_t except) {
    for (const struct setting *setting = settings_table; setting < SETTINGS_END; setting++) {
        if (!(setting->flags & except))
            store(tuning, setting, setting->defaults[class]);
    }
}

/* Returns the greatest power of two that is not above n. */
static uint32_t power_of_two_below(uint32_t n) {
    return UINT32_C(1) << (31 - __builtin_clz(n));
}

/* Fits a sort's tile to the device. A workgroup is whole subgroups, which divide the digits evenly.
 * Shared memory holds a tile or a row of counts for each subgroup, and under two rows more. */
static void fit_sort_tile(struct tile_shape *shape, const struct gpu_traits *traits) {
    uint32_t rows = traits->shared_bytes / 4 / DIGITS - 2, subgroup = traits->subgroup_size;
    uint32_t threads = MIN(MIN(shape->threads, traits->max_threads), rows * subgroup);
    threads = threads < DIGITS ? power_of_two_below(threads) : threads / subgroup * subgroup;
    shape->threads = MAX(threads, subgroup);
    shape->items = MIN(shape->items, rows * DIGITS / shape->threads);
}

/* Fits any other tile. Shared memory holds 8 bytes for each item, and as many for each thread. */
static void fit_striped_tile(struct tile_shape *shape, const struct gpu_traits *traits) {
    uint32_t threads = MIN(MIN(shape->threads, traits->max_threads), traits->shared_bytes / 64);
    shape->threads = MAX(power_of_two_below(threads), traits->subgroup_size);
    shape->items =
        power_of_two_below(MIN(shape->items, traits->shared_bytes / 8 / shape->threads - 1));
}

static void fit_to_device(struct tuning *tuning, const struct gpu_traits *traits) {
    uint32_t max_threads = power_of_two_below(traits->max_threads);
    tuning->subgroup_size = traits->subgroup_size;
    tuning->has_f64 = traits->has_f64 && !tuning->no_f64;
    tuning->lockstep = traits->device_class == GPU_CLASS_CPU;
    tuning->is_nvidia = traits->device_class == GPU_CLASS_NVIDIA;
    tuning->threads = MIN(MAX(tuning->threads, traits->subgroup_size), max_threads);
    tuning->max_threads = MIN(MAX(tuning->max_threads, tuning->threads), max_threads);
    tuning->column_threads =
        MIN(MAX(tuning->column_threads, traits->subgroup_size), tuning->max_threads);
    tuning->across = MIN(tuning->across, tuning->column_threads);
    tuning->widening = MIN(tuning->widening, tuning->max_threads / tuning->column_threads);
    fit_sort_tile(&tuning->short_tile, traits);
    fit_sort_tile(&tuning->key_tile, traits);
    fit_sort_tile(&tuning->pair_tile, traits);
    fit_sort_tile(&tuning->wide_tile, traits);
    fit_sort_tile(&tuning->count_tile, traits);
    tuning->count_slots =
        MIN(tuning->count_slots, power_of_two_below(traits->shared_bytes / 4 / DIGITS));
    fit_striped_tile(&tuning->flat_tile, traits);
    fit_striped_tile(&tuning->pick_tile, traits);
    fit_striped_tile(&tuning->offset_tile, traits);
    fit_striped_tile(&tuning->segment_tile, traits);
    fit_striped_tile(&tuning->tail_tile, traits);
    fit_striped_tile(&tuning->end_tile, traits);
    fit_striped_tile(&tuning->window_tile, traits);
    fit_striped_tile(&tuning->scatter_tile, traits);
    if (traits->device_class == GPU_CLASS_CPU) {
        tuning->spins = MIN(tuning->spins, CPU_SPINS);
        tuning->lifetime = MIN(tuning->lifetime, CPU_SPINS);
    }
}

struct tuning tuning_for(const struct gpu_traits *traits) {
    struct tuning tuning = {0};
    store_defaults(&tuning, traits->device_class, 0);
    fit_to_device(&tuning, traits);
    return tuning;
}

static bool set_class(struct tuning *tuning, const char *value, size_t length,
                      struct error *error) {
    int row = names_find(class_names, value, length);
    if (row < 0)
        return BAD(error, "class must be nvidia, other or cpu");
    store_defaults(tuning, (enum gpu_class)row, OF_DRIVER);
    return true;
}

static bool set_number(struct tuning *tuning, const struct setting *setting, const char *value,
                       size_t length, struct error *error) {
    char *end = NULL;
    bool power_of_two = setting->flags & POWER_OF_TWO;
    unsigned long number = strtoul(value, &end, 10);
    if (length == 0 || end != value + length || number < setting->min || number > setting->max ||
        (power_of_two && (number & (number - 1))))
        return BAD(error, "%s must be a %s from %u to %u", setting->name,
                   power_of_two ? "power of two" : "whole number", setting->min, setting->max);
    store(tuning, setting, (uint32_t)number);
    return true;
}

static bool set_one(struct tuning *tuning, const char *text, size_t length, struct error *error) {
    const char *equals = memchr(text, '=', length);
    if (!equals)
        return BAD(error, "\"%.*s\" is not NAME=VALUE", (int)length, text);
    size_t name_length = (size_t)(equals - text);
    size_t value_length = length - name_length - 1;
    if (name_is("class", text, name_length))
        return set_class(tuning, equals + 1, value_length, error);
    for (const struct setting *setting = settings_table; setting < SETTINGS_END; setting++) {
        if (name_is(setting->name, text, name_length))
            return set_number(tuning, setting, equals + 1, value_length, error);
    }
    return BAD(error, "\"%.*s\" is not a tuning value", (int)name_length, text);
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
