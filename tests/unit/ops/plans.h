/* Planning steps, and drawing them at random. */
#ifndef TESTS_OPS_PLANS_H
#define TESTS_OPS_PLANS_H

#include <stdio.h>
#include <stdlib.h>

#include "daemon/ops/geometry.h"
#include "tests/unit/ops/steps.h"

static inline struct plan planned(const struct gpu_traits *device, struct step *step) {
    struct tuning tuning = tuning_for(device);
    struct error error = {0};
    struct plan plan = {0};
    if (!ops_check(step, &tuning, &error) || !ops_plan(step, &tuning, &plan, &error))
        fail_msg("refused: %s", error.message);
    return plan;
}

/* `names` is the plan's shaders, each followed by a space. */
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

/* Of up to 2^bits elements, which may be more than any test could run. */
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

/* Whether the device lacks the arithmetic for a step, which is then refused. */
static inline bool is_unsupported(const struct gpu_traits *device, struct step step) {
    const struct tuning tuning = tuning_for(device);
    struct error error = {0};
    return !device->has_f64 && !ops_check(&step, &tuning, &error) &&
           error.status == VKM_UNSUPPORTED;
}

static inline void assert_fits_device(const struct plan *plan, const struct gpu_traits *device) {
    uint32_t zeroes = 0;
    assert_true(plan->count > 0);
    for (const struct dispatch *one = plan->dispatches; one < plan->dispatches + plan->count;
         one++) {
        assert_non_null(one->kernel.shader->words);
        assert_true(device->has_f64 || !needs_f64(one->kernel.shader));
        assert_in_range(one->kernel.constants[ID_THREADS], device->subgroup_size,
                        device->max_threads);
        assert_int_equal(one->kernel.constants[ID_THREADS] % device->subgroup_size, 0);
        assert_true(one->record.groups > 0);
        zeroes += one->record.zeroes;
    }
    assert_in_range(zeroes, 0, JOB_MAX_ZEROES);
}

#endif
