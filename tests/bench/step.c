#include "step.h"

#include "names.h"

/* The protocol's names of each work's operation and tensors. */
static const struct {
    const char *operation, *x, *out, *payload, *values;
} names[] = {
    [WORK_COPY] = {"copy", "x", "out", NULL, NULL},
    [WORK_SCAN] = {"scan", "x", "out", NULL, NULL},
    [WORK_SUM] = {"reduce", "x", "out", NULL, NULL},
    [WORK_MAX] = {"reduce", "x", "out", NULL, NULL},
    [WORK_ARGMAX] = {"reduce", "x", "out", NULL, NULL},
    [WORK_SOFTMAX] = {"softmax", "x", "out", NULL, NULL},
    [WORK_SORT_OFFSET] = {"sort_offset", "counts", "out", NULL, NULL},
    [WORK_SORT] = {"sort", "x", "keys", NULL, NULL},
    [WORK_PAIRS] = {"sort", "x", "keys", "values", "values"},
    [WORK_ARGSORT] = {"sort", "x", "keys", "indices", NULL},
    [WORK_TOPK] = {"topk", "x", "keys", "indices", NULL},
    [WORK_HISTOGRAM] = {"histogram", "x", "out", NULL, NULL},
    [WORK_COMPACT] = {"compact", "x", "out", NULL, "mask"},
    [WORK_RUNS] = {"runs", "x", "out", NULL, NULL},
    [WORK_ADD] = {"map", "a", "out", NULL, "b"},
    [WORK_LT] = {"map", "a", "out", NULL, NULL},
    [WORK_GATHER] = {"gather", "x", "out", NULL, "indices"},
    [WORK_SEARCHSORTED] = {"searchsorted", "x", "out", NULL, "queries"},
};

static vkm_tensor input_tensor(const struct bench_case *c, vkm_buffer *buffer,
                               struct region region) {
    vkm_tensor tensor = {
        .dtype = region.dtype, .ndim = c->ndim, .buffer = buffer, .offset = region.offset};
    memcpy(tensor.shape, c->shape, sizeof tensor.shape);
    if (c->ndim == 1)
        tensor.shape[0] = region.count;
    return tensor;
}

static vkm_tensor output_tensor(const struct bench_case *c, vkm_buffer *buffer,
                                struct region region) {
    vkm_tensor tensor = input_tensor(c, buffer, region);
    if (c->ndim == 1 || c->work == WORK_HISTOGRAM) {
        tensor.ndim = 1;
        tensor.shape[0] = region.count;
    } else if (c->axis != ALL_AXES) {
        tensor.shape[c->axis] = case_out_length(c);
    } else if (case_reduces(c)) {
        for (uint32_t i = 0; i < c->ndim; i++)
            tensor.shape[i] = 1;
    }
    return tensor;
}

void step_build(struct step *step, const struct bench_case *c, vkm_buffer *input,
                vkm_buffer *output, vkm_buffer *segments) {
    struct regions regions = case_regions(c);
    *step = (struct step){.operation = names[c->work].operation,
                          .x = input_tensor(c, input, regions.x),
                          .values = input_tensor(c, input, regions.values),
                          .out = output_tensor(c, output, regions.out),
                          .payload = output_tensor(c, output, regions.payload),
                          .segments = input_tensor(c, segments, regions.segments)};
    vkm_arg *next = step->args;
    *next++ = vkm_input(names[c->work].x, &step->x);
    *next++ = vkm_output(names[c->work].out, &step->out);
    if (regions.values.count)
        *next++ = vkm_input(names[c->work].values, &step->values);
    if (regions.segments.count)
        *next++ = vkm_input("segments", &step->segments);
    if (regions.payload.count)
        *next++ = vkm_output(names[c->work].payload, &step->payload);
    if (c->axis != ALL_AXES && c->work != WORK_SORT_OFFSET)
        *next++ = vkm_int("axis", c->axis);
    if (c->work == WORK_TOPK)
        *next++ = vkm_uint("k", c->k);
    if (c->work == WORK_HISTOGRAM)
        *next++ = vkm_text("bits", HISTOGRAM_BITS);
    if (case_reduces(c) || c->work == WORK_ADD || c->work == WORK_LT)
        *next++ = vkm_text("op", work_names[c->work]);
    if (case_reduces(c))
        *next++ = vkm_bool("keepdims", 1);
    if (c->work == WORK_LT)
        *next++ = vkm_float("scalar", LT_SCALAR);
    *next = vkm_end();
}
