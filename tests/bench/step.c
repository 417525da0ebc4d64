#include "step.h"

#include "names.h"

/* The protocol's names of each work's operation and tensors. */
static const struct {
    const char *operation, *x, *out, *payload;
} names[] = {
    [WORK_COPY] = {"copy", "x", "out", NULL},
    [WORK_SCAN] = {"scan", "x", "out", NULL},
    [WORK_SUM] = {"reduce", "x", "out", NULL},
    [WORK_MAX] = {"reduce", "x", "out", NULL},
    [WORK_ARGMAX] = {"reduce", "x", "out", NULL},
    [WORK_SOFTMAX] = {"softmax", "x", "out", NULL},
    [WORK_SORT_OFFSET] = {"sort_offset", "counts", "out", NULL},
    [WORK_SORT] = {"sort", "x", "keys", NULL},
    [WORK_PAIRS] = {"sort", "x", "keys", "values"},
    [WORK_ARGSORT] = {"sort", "x", "keys", "indices"},
    [WORK_TOPK] = {"topk", "x", "keys", "indices"},
    [WORK_HISTOGRAM] = {"histogram", "x", "out", NULL},
};

static vkm_tensor input_tensor(const struct bench_case *c, vkm_buffer *buffer,
                               struct region region) {
    vkm_tensor tensor = {
        .dtype = region.dtype, .ndim = c->ndim, .buffer = buffer, .offset = region.offset};
    memcpy(tensor.shape, c->shape, sizeof tensor.shape);
    return tensor;
}

static vkm_tensor output_tensor(const struct bench_case *c, vkm_buffer *buffer,
                                struct region region) {
    vkm_tensor tensor = input_tensor(c, buffer, region);
    if (c->work == WORK_HISTOGRAM) {
        tensor.ndim = 1;
        tensor.shape[0] = HISTOGRAM_BINS;
    } else if (c->axis != ALL_AXES) {
        tensor.shape[c->axis] = case_out_length(c);
    } else if (case_reduces(c)) {
        for (uint32_t i = 0; i < c->ndim; i++)
            tensor.shape[i] = 1;
    }
    return tensor;
}

void step_build(struct step *step, const struct bench_case *c, vkm_buffer *input,
                vkm_buffer *output) {
    struct regions regions = case_regions(c);
    *step = (struct step){.operation = names[c->work].operation,
                          .x = input_tensor(c, input, regions.x),
                          .values = input_tensor(c, input, regions.values),
                          .out = output_tensor(c, output, regions.out),
                          .payload = output_tensor(c, output, regions.payload)};
    vkm_arg *next = step->args;
    *next++ = vkm_input(names[c->work].x, &step->x);
    *next++ = vkm_output(names[c->work].out, &step->out);
    if (regions.values.count)
        *next++ = vkm_input("values", &step->values);
    if (regions.payload.count)
        *next++ = vkm_output(names[c->work].payload, &step->payload);
    if (c->axis != ALL_AXES && c->work != WORK_SORT_OFFSET)
        *next++ = vkm_int("axis", c->axis);
    if (c->work == WORK_TOPK)
        *next++ = vkm_uint("k", c->k);
    if (c->work == WORK_HISTOGRAM)
        *next++ = vkm_text("bits", HISTOGRAM_BITS);
    if (case_reduces(c)) {
        *next++ = vkm_text("op", work_names[c->work]);
        *next++ = vkm_bool("keepdims", 1);
    }
    *next = vkm_end();
}
