/* The rules of map. */
#include "tests/model/ops/promotion.h"
#include "tests/model/rules.h"

/* Vulkan's bound for a quotient, rounded up, in units of the last place. */
enum { DIV_ULPS = 3 };

static vkm_dtype default_type(const struct op *op) {
    enum operator_kind kind = operators[op->map].kind;
    vkm_dtype common = common_type(op);
    return kind == GIVES_TRUTH                         ? VKM_U8
           : kind == NEEDS_FLOATS && !is_float(common) ? VKM_F64
                                                       : common;
}

/* Unlike a fold's, this type may be f16 or bf16. */
static vkm_dtype working_type(const struct op *op, vkm_dtype result) {
    enum operator_kind kind = operators[op->map].kind;
    if (kind == GIVES_TRUTH)
        return common_type(op);
    vkm_dtype natural = default_type(op);
    if (is_float(natural) != is_float(result))
        return is_float(result) && kind != NEEDS_INTEGERS ? VKM_F64 : natural;
    if (type_size(result) <= type_size(natural))
        return natural;
    return op->map > MUL && is_signed(natural) && !is_signed(result) ? VKM_I64 : result;
}

static struct shape result_shape(const struct op *op) {
    return shape_broadcast(op->shape, op->second.shape);
}

/* Rounding this result again, to f32, gives what f32 arithmetic does. */
static double arithmetic_result(enum map map, double a, double b) {
    return map == ADD   ? a + b
           : map == SUB ? a - b
           : map == MUL ? a * b
           : map == DIV ? a / b
                        : exp(a);
}

static double flushed(double value, bool flush, double least_normal) {
    return flush && fabs(value) < least_normal ? copysign(0, value) : value;
}

/* A device may flush any of the operands and the result to zero if it is denormal. A result of f16
 * or bf16 may be converted to another type from that, or from the f32 in which it was computed. */
static bool is_allowed_arithmetic(const struct check *check, double a, double b, real got) {
    enum map map = check->op->map;
    vkm_dtype type = check->working == VKM_F64 ? VKM_F64 : VKM_F32, result = check->types[OUT];
    double unit = type == VKM_F64 ? DBL_EPSILON : FLT_EPSILON;
    double least = type == VKM_F64 ? DBL_MIN : FLT_MIN;
    real error = map == DIV        ? DIV_ULPS * unit
                 : map != EXP      ? 0
                 : type == VKM_F64 ? F64_TOLERANCE
                                   : SOFTMAX_TOLERANCE;
    for (unsigned flush = 0; flush < 8; flush++) {
        double want =
            arithmetic_result(map, flushed(a, flush & 1, least), flushed(b, flush & 2, least));
        want = flushed(type == VKM_F32 ? (float)want : want, flush & 4, least);
        real slack = error > 0                    ? error * fabs(want) + least
                     : check->outcome.exact_zeros ? EXACT
                                                  : 0;
        if (is_within(got, result, type, want, slack) ||
            is_within(got, result, type, convert(want, type, check->working), slack))
            return true;
    }
    return false;
}

static bool lies_between(real got, vkm_dtype result, vkm_dtype from, real low, real high) {
    return got >= convert(low, from, result) && got <= convert(high, from, result);
}

/* The operators after EXP keep denormals and the signs of zeros, and round to the working type. */
static bool is_allowed_function(const struct check *check, real a, real b, real got) {
    enum map map = check->op->map;
    vkm_dtype working = check->working, result = check->types[OUT];
    vkm_dtype type = working == VKM_F64 ? VKM_F64 : VKM_F32;
    real want = operator_on_floats(map, type, a, b);
    real rounded = convert(convert(want, type, type), type, working);
    real slack = operator_error(map, type, a, b, want);
    if (is_within(got, result, working, rounded, EXACT))
        return true;
    if (slack == 0 || (is_float(result) && !signbit(got) != !signbit(want)))
        return false;
    /* Rounding the ends to the nearest value moves them by up to half an ulp. */
    slack -= ulp_of(type, want) / 2;
    real low = convert(convert(want - slack, type, type), type, working);
    real high = convert(convert(want + slack, type, type), type, working);
    return lies_between(got, result, working, low, high);
}

static bool is_right(const struct check *check, real a, real b, real got) {
    enum map map = check->op->map;
    vkm_dtype working = check->working;
    bool gives_truth = operators[map].kind == GIVES_TRUTH;
    if (gives_truth ? !compares_integers(check->op) : is_float(working)) {
        a = convert(a, VKM_F64, working);
        b = convert(b, VKM_F64, working);
    }
    if (gives_truth)
        return got == operator_truth(map, a, b);
    if (is_float(working))
        return map <= EXP ? is_allowed_arithmetic(check, (double)a, (double)b, got)
                          : is_allowed_function(check, a, b, got);
    real want =
        operator_on_integers(map, working, wrap(working, to_bits(a)), wrap(working, to_bits(b)));
    return got == convert(want, working, check->types[OUT]);
}

static void check_map(struct check *check) {
    const struct op *op = check->op;
    const struct source *first = &check->outcome.inputs[INPUT_X];
    const struct source *second = &check->outcome.inputs[INPUT_SECOND];
    real scalar = scalar_beside(op, op->dtype);
    for (uint64_t i = check->first; i < check->first + check->count; i++) {
        uint64_t a_bits = source_bits(first, broadcast_index(&op->shape, &check->shape, i));
        uint64_t b_bits =
            op->second.dtype
                ? source_bits(second, broadcast_index(&op->second.shape, &check->shape, i))
                : 0;
        real a = decode(op->dtype, a_bits),
             b = op->second.dtype ? decode(op->second.dtype, b_bits) : scalar;
        if (!is_right(check, a, b, output_value(check, OUT, i)))
            reject(check, OUT, i, "from %.20Lg and %.20Lg", a, b);
    }
}

const struct op_rules map_rules = {
    .name = "map",
    .inputs = {"a", "b"},
    .outputs = {"out"},
    .by_element = true,
    .default_type = default_type,
    .working_type = working_type,
    .result_shape = result_shape,
    .check = check_map,
};
