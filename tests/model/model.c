#include "tests/model/model.h"

const struct op_rules *op_rules(const struct op *op) {
    static const struct op_rules *const rules[OP_KINDS] = {
        [SCAN] = &scan_rules,
        [REDUCE] = &reduce_rules,
        [SOFTMAX] = &softmax_rules,
        [SORT_OFFSET] = &sort_offset_rules,
        [COPY] = &copy_rules,
        [SORT] = &sort_rules,
        [TOPK] = &topk_rules,
        [HISTOGRAM] = &histogram_rules,
        [GATHER] = &gather_rules,
        [MAP] = &map_rules,
        [COMPACT] = &compact_rules,
        [RUNS] = &runs_rules,
        [SEARCHSORTED] = &searchsorted_rules,
        [WHERE] = &where_rules,
        [ARANGE] = &arange_rules,
        [FILL] = &fill_rules,
        [SCATTER] = &scatter_rules,
    };
    return rules[op->kind];
}

struct operand op_input(const struct op *op, enum input input) {
    if (input == INPUT_X)
        return (struct operand){op->dtype, op->shape};
    if (input == INPUT_SEGMENTS)
        return op->segments;
    if (input == INPUT_THIRD)
        return op->third;
    return op->kind == SORT ? (struct operand){op->second.dtype, op->shape} : op->second;
}

struct lines op_lines(const struct op *op) {
    bool has_axis = op->has_axis || op_rules(op)->last_axis;
    return shape_lines(&op->shape, has_axis ? op_axis(op) : ALL_AXES);
}

static bool gives_integers(const struct op *op) {
    return op_rules(op)->gives_integers || op_is_argmin_or_argmax(op) || op->indices;
}

vkm_dtype op_result_type(const struct op *op) {
    if (op->out_dtype)
        return op->out_dtype;
    if (gives_integers(op))
        return VKM_I64;
    return op_rules(op)->default_type ? op_rules(op)->default_type(op) : op->dtype;
}

vkm_dtype op_output_type(const struct op *op, enum output output) {
    if (output == COUNTS && op->counts)
        return VKM_I64;
    if (output == MOVED_VALUES)
        return op->kind == SORT ? op->second.dtype : VKM_NO_DTYPE;
    if (output == INDICES ? !op->indices : op->without_keys)
        return VKM_NO_DTYPE;
    return output == op_main_output(op) ? op_result_type(op) : op->dtype;
}

vkm_dtype op_working_type(const struct op *op) {
    const struct op_rules *rules = op_rules(op);
    return rules->working_type ? rules->working_type(op, op_result_type(op)) : op->dtype;
}

struct shape op_result_shape(const struct op *op) {
    return op_rules(op)->result_shape ? op_rules(op)->result_shape(op) : op->shape;
}

bool op_length_varies(const struct op *op) {
    return op_rules(op)->length != NULL;
}

bool op_integer_type_is_valid(const struct op *op) {
    if (!gives_integers(op))
        return true;
    /* The argmin or argmax of an empty segment is -1. */
    bool may_be_negative = op->kind == REDUCE && op->segments.dtype;
    vkm_dtype type = op_result_type(op);
    return !is_float(type) && type_size(type) >= 4 && (is_signed(type) || !may_be_negative);
}

bool op_lacks_extreme(const struct op *op) {
    return op->kind == REDUCE && !op->segments.dtype && op_lines(op).length == 0 &&
           (op_is_min_or_max(op) || op_is_argmin_or_argmax(op));
}

bool op_lacks_integers(const struct op *op) {
    return op->kind == MAP && operators[op->map].kind == NEEDS_INTEGERS &&
           is_float(map_rules.default_type(op));
}
