/* Helpers that plan steps, draw random shapes and devices, and check what any plan must obey. */
#pragma once

#include <search.h>
#include <stdio.h>
#include <stdlib.h>

#include "daemon/ops/catalogue.h"
#include "daemon/ops/common/builder.h"
#include "tests/ops/steps.h"

static inline struct plan planned(const struct gpu_traits *device, struct step *step) {
    struct tuning tuning = tuning_for(device);
    struct error error = {0};
    struct plan plan = {0};
    if (!ops_check(step, &tuning, &error) || !ops_plan(step, &tuning, &plan, &error))
        fail_msg("refused: %s", error.message);
    return plan;
}

/* Asserts that the step's plan has the shaders in `names`, each of which is followed by a space. */
static inline void assert_shaders(const struct gpu_traits *device, struct step step,
                                  const char *names) {
    struct plan plan = planned(device, &step);
    char text[512] = "";
    size_t used = 0;
    for (uint32_t i = 0; i < plan.count; i++)
        used += (size_t)snprintf(text + used, sizeof text - used, "%s ",
                                 plan.dispatches[i].kernel.shader->name);
    plan_free(&plan);
    assert_string_equal(text, names);
}

static inline uint64_t below(uint64_t bound) {
    static unsigned short seed[3] = {1, 2, 3};
    return (uint64_t)(erand48(seed) * (double)bound);
}

/* Draws a shape of up to 2^bits_left elements, which may be more than any test could run. */
static inline void draw_shape(uint64_t *shape, size_t ndim, uint64_t bits_left) {
    for (size_t axis = 0; axis < ndim; axis++) {
        uint64_t bits = below(bits_left + 1);
        shape[axis] = (UINT64_C(1) << bits) - below((UINT64_C(1) << bits) / 2 + 1);
        bits_left -= bits;
    }
}

static inline struct gpu_traits draw_device(void) {
    const struct gpu_traits devices[] = {nvidia,
                                         without_f64,
                                         {GPU_CLASS_OTHER, 64, 1024, 49152, true},
                                         {GPU_CLASS_OTHER, 8, 448, 16384, true},
                                         {GPU_CLASS_CPU, 4, 128, 32768, true}};
    return devices[below(sizeof devices / sizeof *devices)];
}

/* A SPIR-V module's capabilities are its first instructions, of two words each. */
static inline bool needs_f64(const struct shader *shader) {
    enum { HEADER_WORDS = 5, CAPABILITY = 2 << 16 | 17, FLOAT64 = 10 };
    const uint32_t *at = shader->words + HEADER_WORDS;
    while (at[0] == CAPABILITY && at[1] != FLOAT64)
        at += 2;
    return at[0] == CAPABILITY;
}

/* True if the device lacks the arithmetic for a step, which is then refused. */
static inline bool is_unsupported(const struct gpu_traits *device, struct step step) {
    const struct tuning tuning = tuning_for(device);
    struct error error = {0};
    return !device->has_f64 && !ops_check(&step, &tuning, &error) &&
           error.status == VKM_UNSUPPORTED;
}

#define MAX_GENERAL_KERNELS 160

struct general_set {
    struct gpu_traits device;
    size_t count;
    struct kernel kernels[MAX_GENERAL_KERNELS];
};

static inline int compare_kernels(const void *a, const void *b) {
    return memcmp(a, b, sizeof(struct kernel));
}

static inline void add_if_general(void *context, const struct kernel *kernel) {
    struct general_set *set = context;
    assert_true(set->count < MAX_GENERAL_KERNELS);
    if (!kernel->shader->general)
        lsearch(kernel, set->kernels, &set->count, sizeof *kernel, compare_kernels);
}

/* The general kernels that a daemon on this device builds ahead. */
static inline struct general_set *general_set_of(const struct gpu_traits *device) {
    static struct general_set sets[16];
    struct general_set *set = sets;
    while (set->count &&
           memcmp(&set->device, device, offsetof(struct gpu_traits, has_f64) + 1) != 0)
        assert_true(++set < sets + sizeof sets / sizeof *sets);
    if (!set->count) {
        const struct tuning tuning = tuning_for(device);
        set->device = *device;
        catalogue_list(&tuning, add_if_general, set);
    }
    return set;
}

static inline void assert_has_general_form(const struct kernel *kernel,
                                           const struct gpu_traits *device) {
    const uint32_t *constants = kernel->constants;
    const struct kernel general = kernel_general(kernel);
    struct general_set *set = general_set_of(device);
    if (!lfind(&general, set->kernels, &set->count, sizeof general, compare_kernels))
        fail_msg("the catalogue lacks %s with %u threads and %u items", general.shader->name,
                 general.constants[ID_THREADS], general.constants[ID_ITEMS]);
    assert_in_range(general.constants[ID_THREADS], constants[ID_THREADS], device->max_threads);
    if (constants[ID_TEAM])
        assert_in_range(constants[ID_LINES] * constants[ID_CHUNKS] * constants[ID_CHUNK], 1,
                        constants[ID_ITEMS]);
}

static inline void assert_fits_device(const struct plan *plan, const struct gpu_traits *device) {
    uint32_t zeroed_bytes = 0;
    assert_true(plan->count > 0);
    for (const struct dispatch *one = plan->dispatches; one < plan->dispatches + plan->count;
         one++) {
        assert_non_null(one->kernel.shader->words);
        assert_true(device->has_f64 || !needs_f64(one->kernel.shader));
        assert_in_range(one->kernel.constants[ID_THREADS], device->subgroup_size,
                        device->max_threads);
        assert_int_equal(one->kernel.constants[ID_THREADS] % device->subgroup_size, 0);
        assert_true(one->args.groups > 0);
        assert_has_general_form(&one->kernel, device);
        zeroed_bytes += one->args.zeroed_bytes;
    }
    assert_in_range(zeroed_bytes, 0, ARG_MAX_ZEROES);
}
