/* Cases in the layouts of five public shaders. The bytes are placed by each shader's own indexing,
 * and the tensors are described as docs/user/operations.md says, so the two must agree. */
#include <stdlib.h>
#include <string.h>

#include "tests/conformance/cases/cases.h"
#include "tests/conformance/data/data.h"

enum { LANES = 4, CSTEP_BYTES = 16 /* ncnn starts each channel on such a boundary */ };

/* Returns where element `i`, counted in C order, lies. */
typedef uint64_t index_function(const struct spec *spec, uint64_t i);

static uint64_t round_up(uint64_t value, uint64_t unit) {
    return (value + unit - 1) / unit * unit;
}

/* A buffer holds [N, C, H, W] as [N, C/4, H, W, 4]. */
static uint64_t buffer_index(const struct spec *spec, uint64_t i) {
    const uint64_t *dims = spec->op.shape.dims;
    uint64_t plane = dims[2] * dims[3], slices = round_up(dims[1], LANES) / LANES;
    uint64_t n = i / plane / dims[1], c = i / plane % dims[1];
    return ((n * slices + c / LANES) * plane + i % plane) * LANES + c % LANES;
}

/* An image holds [N, C, H, W] as [N, H, C/4, W, 4]. */
static uint64_t image_index(const struct spec *spec, uint64_t i) {
    const uint64_t *dims = spec->op.shape.dims;
    uint64_t plane = dims[2] * dims[3], slices = round_up(dims[1], LANES) / LANES;
    uint64_t n = i / plane / dims[1], c = i / plane % dims[1], h = i % plane / dims[3];
    return (((n * dims[2] + h) * slices + c / LANES) * dims[3] + i % dims[3]) * LANES + c % LANES;
}

static uint64_t cstep(const struct spec *spec) {
    uint64_t plane = spec->op.shape.dims[1] * spec->op.shape.dims[2];
    return round_up(plane, CSTEP_BYTES / type_size(spec->op.dtype));
}

/* An ncnn blob holds [c, h, w] with its channels cstep apart. */
static uint64_t blob_index(const struct spec *spec, uint64_t i) {
    uint64_t plane = spec->op.shape.dims[1] * spec->op.shape.dims[2];
    return i / plane * cstep(spec) + i % plane;
}

/* Returns `span` elements, of which those that the layout leaves unused hold `filler` bytes. */
static void *lay_out(const struct spec *spec, index_function *index, const char *values,
                     uint64_t span, int filler) {
    size_t size = type_size(spec->op.dtype);
    char *bytes = memset(allocate(span, size), filler, span * size);
    for (uint64_t i = 0; i < shape_count(&spec->op.shape); i++)
        memcpy(bytes + index(spec, i) * size, values + i * size, size);
    return bytes;
}

static bool check_packed(struct run *run, const struct spec *spec, vkm_tensor x,
                         index_function *index, int filler) {
    size_t size = type_size(spec->op.dtype);
    uint64_t count = shape_count(&spec->op.shape), channels = spec->op.shape.dims[1];
    uint64_t span = count / channels * round_up(channels, LANES);
    struct random random = {spec->seed};
    char *values = data_input(spec, &random), *result = allocate(count, size);
    x.pack_axis = 1;
    x.pack_lanes = LANES;
    vkm_tensor out = x;
    x.data = lay_out(spec, index, values, span, filler);
    out.data = memset(allocate(span, size), POISON, span * size);

    bool passed = succeeds(run, run_op(run, &spec->op, &x, &out));
    for (uint64_t i = 0; i < count; i++)
        memcpy(result + i * size, (char *)out.data + index(spec, i) * size, size);
    void *padded = lay_out(spec, index, result, span, 0);
    passed = passed && check_result(run, &spec->op, values, result, out.data, span * size) &&
             same_bytes(run, out.data, padded, span * size, "a padding lane is not zero");
    free(padded);
    free(out.data);
    free(x.data);
    free(result);
    free(values);
    return passed;
}

static bool check_nc4hw4(struct run *run, const struct spec *spec) {
    const uint64_t *dims = spec->op.shape.dims;
    uint64_t row = dims[3] * LANES, slices = round_up(dims[1], LANES) / LANES;
    vkm_tensor buffer = shape_tensor(&spec->op.shape, spec->op.dtype), image = buffer;
    const uint64_t strides[] = {dims[2] * slices * row, row, slices * row, LANES};
    memcpy(image.strides, strides, sizeof strides);
    image.flags = VKM_TENSOR_STRIDED;
    return check_packed(run, spec, buffer, buffer_index, 0) &&
           check_packed(run, spec, buffer, buffer_index, NAN_BYTE) &&
           check_packed(run, spec, image, image_index, 0) &&
           check_packed(run, spec, image, image_index, NAN_BYTE);
}

static bool check_blob(struct run *run, const struct spec *spec) {
    struct random random = {spec->seed};
    struct shape shape = op_result_shape(&spec->op);
    void *values = data_input(spec, &random);
    vkm_tensor x = shape_tensor(&spec->op.shape, spec->op.dtype),
               out = shape_tensor(&shape, spec->op.dtype);
    const uint64_t strides[] = {cstep(spec), spec->op.shape.dims[2], 1};
    memcpy(x.strides, strides, sizeof strides);
    x.flags = VKM_TENSOR_STRIDED;
    x.data = lay_out(spec, blob_index, values, spec->op.shape.dims[0] * cstep(spec), NAN_BYTE);
    uint64_t size = shape_count(&shape) * type_size(spec->op.dtype);
    out.data = allocate(size, 1);
    bool passed = succeeds(run, run_op(run, &spec->op, &x, &out)) &&
                  check_result(run, &spec->op, values, out.data, out.data, size);
    free(out.data);
    free(x.data);
    free(values);
    return passed;
}

static void add_mnn_softmax(struct suite *suite) {
    struct spec spec = {.op = {.kind = SOFTMAX, .dtype = VKM_F32, .has_axis = true}};
    suite_begin(suite, "public/mnn-softmax");
    for (spec.op.axis = 0; spec.op.axis < 4; spec.op.axis++) {
        spec.op.shape = SHAPE(2, 21, 7, 9);
        suite_add(suite, check_nc4hw4, spec);
    }
    spec.op.axis = 1;
    spec.op.shape = SHAPE(1, 1000, 1, 1);
    suite_add(suite, check_nc4hw4, spec);
    /* A padding lane of 0 would take all the weight from these. */
    spec.op.shape = SHAPE(1, 3, 2, 2);
    spec.data = GIVEN;
    spec.given = VALUES(-100);
    suite_add(suite, check_nc4hw4, spec);
}

static void add_ncnn_sum(struct suite *suite) {
    const struct shape blobs[] = {SHAPE(1, 1, 301), SHAPE(1, 13, 35), SHAPE(6, 5, 7)};
    struct spec spec = {.op = {.kind = REDUCE, .has_axis = true}};
    suite_begin(suite, "public/ncnn-sum");
    for (int dims = 1; dims <= 3; dims++) {
        spec.op.shape = blobs[dims - 1];
        for (spec.op.axis = 3 - dims; spec.op.axis < 3; spec.op.axis++) {
            spec.op.dtype = VKM_F32;
            suite_add(suite, check_blob, spec);
            spec.op.dtype = VKM_F16;
            suite_add(suite, check_blob, spec);
        }
    }
}

void add_public_shader_cases(struct suite *suite) {
    suite_begin(suite, "public/mnn-cumsum");
    suite_add(suite, check_spec, (struct spec){.op = {.dtype = VKM_U32, .shape = SHAPE(10007)}});

    suite_begin(suite, "public/bsf-prefix-scan");
    suite_add(suite, check_spec,
              (struct spec){.op = {.kind = SORT_OFFSET, .dtype = VKM_U32, .shape = SHAPE(64, 16)}});

    struct spec reduce = {.op = {.kind = REDUCE,
                                 .dtype = VKM_F32,
                                 .shape = SHAPE(5, 37, 11),
                                 .has_axis = true,
                                 .axis = 1}};
    suite_begin(suite, "public/mnn-reduce");
    for (reduce.op.fold = SUM; reduce.op.fold <= MEAN; reduce.op.fold++)
        suite_add(suite, check_spec, reduce);

    add_mnn_softmax(suite);
    add_ncnn_sum(suite);
}
