#include "tests/bench/cases/case.h"

#include "tests/model/model.h"

/* A buffer's second tensor starts as far past a multiple of this as its first. */
#define TENSOR_ALIGNMENT 4096

/* What each workload fixes of its op. case_op() adds what a case's name says. */
static const struct {
    const char *name;
    struct op op;
} workloads[WORKLOADS] = {
    [WORK_COPY] = {"copy", {.kind = COPY}},
    [WORK_SCAN] = {"scan", {.kind = SCAN}},
    [WORK_SUM] = {"sum", {.kind = REDUCE, .fold = SUM, .keepdims = true}},
    [WORK_MAX] = {"max", {.kind = REDUCE, .fold = MAX, .keepdims = true}},
    [WORK_ARGMAX] = {"argmax", {.kind = REDUCE, .fold = ARGMAX, .keepdims = true}},
    [WORK_SOFTMAX] = {"softmax", {.kind = SOFTMAX}},
    [WORK_SORT_OFFSET] = {"sort-offset", {.kind = SORT_OFFSET}},
    [WORK_SORT] = {"sort", {.kind = SORT}},
    [WORK_PAIRS] = {"pairs", {.kind = SORT, .second.dtype = VKM_U32}},
    [WORK_ARGSORT] = {"argsort", {.kind = SORT, .indices = true}},
    [WORK_TOPK] = {"topk", {.kind = TOPK, .indices = true, .descending = true}},
    [WORK_HISTOGRAM] = {"histogram", {.kind = HISTOGRAM, .bits = {0, 8}}},
    [WORK_COMPACT] = {"compact", {.kind = COMPACT, .second.dtype = VKM_U8}},
    [WORK_RUNS] = {"runs", {.kind = RUNS}},
    [WORK_ADD] = {"add", {.kind = MAP, .map = ADD, .second.dtype = VKM_F32}},
    [WORK_LT] = {"lt", {.kind = MAP, .map = LT, .scalar = 0.5, .float_scalar = true}},
    [WORK_GATHER] = {"gather", {.kind = GATHER, .second.dtype = VKM_U32}},
    [WORK_SEARCHSORTED] = {"searchsorted", {.kind = SEARCHSORTED, .second.dtype = VKM_U32}},
};

const char *workload_name(enum workload work) {
    return workloads[work].name;
}

bool case_is_periodic(const struct bench_case *c) {
    return c->work < WORK_SORT;
}

bool case_reduces(const struct bench_case *c) {
    return workloads[c->work].op.kind == REDUCE;
}

bool case_takes_keys(const struct bench_case *c) {
    return op_takes_keys(&workloads[c->work].op);
}

bool case_is_selection(const struct bench_case *c) {
    return c->work >= WORK_COMPACT;
}

bool case_has_segments(const struct bench_case *c) {
    return c->segment_dtype != VKM_NO_DTYPE;
}

uint64_t case_count(const struct bench_case *c) {
    return shape_count(&c->shape);
}

struct lines case_lines(const struct bench_case *c) {
    return shape_lines(&c->shape, c->axis);
}

static uint64_t round_up(uint64_t value, uint64_t multiple) {
    return (value + multiple - 1) / multiple * multiple;
}

/* Counting a power law's segments takes millions of steps, and every job needs the count, so the
 * latest answer is cached. */
static uint64_t segment_count(const struct bench_case *c) {
    static _Thread_local struct {
        enum pattern_kind kind;
        uint64_t elements, segments;
    } latest;
    uint64_t count = case_count(c);
    if (c->pattern.kind == PATTERN_EVEN)
        return round_up(count, c->pattern.length) / c->pattern.length;
    if (latest.kind != c->pattern.kind || latest.elements != count) {
        latest.kind = c->pattern.kind;
        latest.elements = count;
        latest.segments = 0;
        for (uint64_t at = 0; at < count;)
            at = segment_end(c->pattern, count, latest.segments++, at);
    }
    return latest.segments;
}

struct op case_op(const struct bench_case *c) {
    struct op op = workloads[c->work].op;
    op.dtype = c->dtype;
    op.shape = c->table ? SHAPE(c->table) : c->shape;
    if (op.second.dtype)
        op.second.shape = c->shape;
    if (case_has_segments(c))
        op.segments = (struct operand){c->segment_dtype, SHAPE(segment_count(c) + 1)};
    /* sort_offset sums along its first axis, but takes no option that says so. */
    op.has_axis = c->axis != ALL_AXES && op.kind != SORT_OFFSET;
    op.axis = c->axis;
    op.k = c->k;
    return op;
}

/* Puts a tensor in a buffer after `*end`, and moves that to the tensor's end. */
static vkm_tensor place(const struct bench_case *c, struct operand operand, vkm_buffer *buffer,
                        uint64_t *end) {
    if (!operand.dtype)
        return (vkm_tensor){0};
    vkm_tensor tensor = shape_tensor(&operand.shape, operand.dtype);
    tensor.buffer = buffer;
    tensor.offset = round_up(*end, TENSOR_ALIGNMENT) + round_up(c->offset, type_size(tensor.dtype));
    *end = tensor.offset + tensor_bytes(&tensor);
    return tensor;
}

static struct case_tensors lay_out(const struct bench_case *c, struct buffers buffers,
                                   struct extents *ends) {
    struct op op = case_op(c);
    struct case_tensors tensors = {0};
    *ends = (struct extents){0};
    for (enum input input = INPUT_X; input < INPUT_SEGMENTS; input++)
        tensors.inputs[input] = place(c, op_input(&op, input), buffers.input, &ends->input);
    tensors.inputs[INPUT_SEGMENTS] = place(c, op.segments, buffers.offsets, &ends->offsets);
    for (enum output output = OUT; output < OUTPUTS; output++) {
        struct operand result = {op_output_type(&op, output), op_result_shape(&op)};
        tensors.outputs[output] = place(c, result, buffers.output, &ends->output);
    }
    return tensors;
}

struct case_tensors case_tensors(const struct bench_case *c, struct buffers buffers) {
    return lay_out(c, buffers, &(struct extents){0});
}

struct extents case_extents(const struct bench_case *c) {
    struct extents extents;
    lay_out(c, (struct buffers){0}, &extents);
    return extents;
}

uint64_t case_traffic(const struct bench_case *c) {
    struct case_tensors tensors = case_tensors(c, (struct buffers){0});
    vkm_tensor *out = &tensors.outputs[OUT];
    if (c->work == WORK_COMPACT)
        out->shape[0] = case_count(c) * c->keep / 100;
    else if (c->work == WORK_RUNS)
        out->shape[0] = case_count(c) / c->run + 1;
    else if (case_reduces(c) && !c->all_traffic && !case_has_segments(c))
        out->shape[0] = 0;
    uint64_t bytes = 0;
    for (enum input input = INPUT_X; input < INPUTS; input++)
        bytes += tensor_bytes(&tensors.inputs[input]);
    for (enum output output = OUT; output < OUTPUTS; output++)
        bytes += tensor_bytes(&tensors.outputs[output]);
    return bytes;
}
