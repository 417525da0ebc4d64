/* The rules of map. */
#include "tests/model/ops/promotion.h"
#include "tests/model/rules.h"

/* Vulkan's bound for a quotient, rounded up, in units of the last place. */
enum { DIV_ULPS = 3 };

static vkm_dtype default_type(const struct op *op) {
    if (op->map >= LT)
        return VKM_U8;
    vkm_dtype common = common_type(op);
    return !is_float(common) && (op->map == DIV || op->map == EXP) ? VKM_F64 : common;
}

/* Unlike a fold's, this type may be f16 or bf16. */
static vkm_dtype working_type(const struct op *op, vkm_dtype result) {
    if (op->map >= LT)
        return common_type(op);
    vkm_dtype natural = default_type(op);
    if (is_float(natural) != is_float(result))
        return is_float(result) ? VKM_F64 : natural;
    return type_size(result) > type_size(natural) ? result : natural;
}

static struct shape result_shape(const struct op *op) {
    return shape_broadcast(op->shape, op->second.shape);
}

static bool truth(enum map map, real a, real b) {
    switch (map) {
    case LT:
        return a < b;
    case LE:
        return a <= b;
    case GT:
        return a > b;
    case GE:
        return a >= b;
    case EQ:
        return a == b;
    case NE:
        return a != b;
    case AND:
        return a != 0 && b != 0;
    default:
        return a != 0 || b != 0;
    }
}

static real integer_result(enum map map, vkm_dtype working, uint64_t a, uint64_t b) {
    return wrap(working, map == ADD ? a + b : map == SUB ? a - b : a * b);
}

/* Rounding this result again, to f32, gives what f32 arithmetic does. */
static double float_result(enum map map, double a, double b) {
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
static bool is_allowed_float(const struct check *check, double a, double b, real got) {
    enum map map = check->op->map;
    vkm_dtype type = check->working == VKM_F64 ? VKM_F64 : VKM_F32, result = check->types[OUT];
    double unit = type == VKM_F64 ? DBL_EPSILON : FLT_EPSILON;
    double least = type == VKM_F64 ? DBL_MIN : FLT_MIN;
    real error = map == DIV        ? DIV_ULPS * unit
                 : map != EXP      ? 0
                 : type == VKM_F64 ? F64_TOLERANCE
                                   : SOFTMAX_TOLERANCE;
    for (unsigned flush = 0; flush < 8; flush++) {
        double want = float_result(map, flushed(a, flush & 1, least), flushed(b, flush & 2, least));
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

static bool is_right(const struct check *check, real a, real b, real got) {
    enum map map = check->op->map;
    vkm_dtype working = check->working;
    if (map >= LT && compares_integers(check->op))
        return got == truth(map, a, b);
    if (map >= LT)
        return got == truth(map, convert(a, VKM_F64, working), convert(b, VKM_F64, working));
    if (is_float(working))
        return is_allowed_float(check, (double)convert(a, VKM_F64, working),
                                (double)convert(b, VKM_F64, working), got);
    real want = integer_result(map, working, to_bits(a), to_bits(b));
    return got == convert(want, working, check->types[OUT]);
}

static void check_map(struct check *check) {
    const struct op *op = check->op;
    const struct source *first = &check->outcome.inputs[INPUT_X];
    const struct source *second = &check->outcome.inputs[INPUT_SECOND];
    real scalar = is_float(op->dtype) ? convert(op->scalar, VKM_F64, op->dtype) : op->scalar;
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
