/* Steps and devices for the tests of checking and planning. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "daemon/ops/ops.h"

static const struct gpu_traits nvidia = {GPU_CLASS_NVIDIA, 32, 1024, 49152, true};
static const struct gpu_traits without_f64 = {GPU_CLASS_OTHER, 16, 256, 32768, false};

#define SHAPE(...)                                                                                 \
    sizeof((uint64_t[]){__VA_ARGS__}) / sizeof(uint64_t), (uint64_t[]) {                           \
        __VA_ARGS__                                                                                \
    }

static inline struct operand tensor(vkm_dtype dtype, size_t ndim, const uint64_t *shape) {
    struct operand operand = {
        .given = true, .has_shape = true, .layout = {.dtype = dtype, .ndim = (uint32_t)ndim}};
    memcpy(operand.layout.shape, shape, ndim * sizeof *shape);
    return operand;
}

static inline struct step step_of(enum operation_id id, struct operand x) {
    return (struct step){.operation = &operations[id], .inputs = {x}};
}

static inline struct option_value integer(int64_t value) {
    return (struct option_value){.given = true, .integer = value};
}

static inline struct option_value choice(unsigned position) {
    return (struct option_value){.given = true, .choice = position};
}

static inline struct option_value dtype_choice(vkm_dtype dtype) {
    return choice(dtype - 1);
}
