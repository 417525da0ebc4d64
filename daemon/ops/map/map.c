/* map: elementwise arithmetic, comparison and logic, with NumPy's broadcasting and types. */
#include "daemon/ops/common/broadcast.h"
#include "daemon/ops/common/fold.h"
#include "daemon/ops/expressions/elementwise.h"

enum { A, B };

/* How an operator's types follow from its operands'. */
enum typing {
    ARITHMETIC, /* It works in the common type. */
    REAL,       /* It works in the common type, or in f64 for integers. */
    BITWISE,    /* It takes only integers, and never works in a float type. */
    COMPARISON, /* It gives a truth value. Integers are compared as they are. */
    LOGIC       /* It gives a truth value, and looks at each operand in its own type. */
};

struct rule {
    uint32_t op; /* the operator of shaders/expressions/operators.glsl */
    enum typing typing;
    bool needs_native_f64; /* A device without f64 cannot emulate it. */
    bool needs_32_bits;    /* The shader takes no f16 or bf16, so those go through f32. */
    /* This says when the shader has a long loop. */
    enum { NO_LOOP, LOOPS_IF_EMULATED, LOOPS_ON_INTEGERS, LOOPS_ON_FLOATS } loop;
};

static const struct rule rules[] = {
    [MAP_ADD] = {OPERATOR_ADD, .typing = ARITHMETIC},
    [MAP_SUB] = {OPERATOR_SUB, .typing = ARITHMETIC},
    [MAP_MUL] = {OPERATOR_MUL, .typing = ARITHMETIC},
    [MAP_DIV] = {OPERATOR_DIV, .typing = REAL, .loop = LOOPS_IF_EMULATED},
    [MAP_EXP] = {OPERATOR_EXP, .typing = REAL, .needs_native_f64 = true},
    [MAP_LT] = {OPERATOR_LT, .typing = COMPARISON},
    [MAP_LE] = {OPERATOR_LE, .typing = COMPARISON},
    [MAP_GT] = {OPERATOR_GT, .typing = COMPARISON},
    [MAP_GE] = {OPERATOR_GE, .typing = COMPARISON},
    [MAP_EQ] = {OPERATOR_EQ, .typing = COMPARISON},
    [MAP_NE] = {OPERATOR_NE, .typing = COMPARISON},
    [MAP_AND] = {OPERATOR_AND, .typing = LOGIC},
    [MAP_OR] = {OPERATOR_OR, .typing = LOGIC},
    [MAP_XOR] = {OPERATOR_XOR, .typing = LOGIC},
    [MAP_MIN] = {OPERATOR_MIN, .typing = ARITHMETIC},
    [MAP_MAX] = {OPERATOR_MAX, .typing = ARITHMETIC},
    [MAP_POW] = {OPERATOR_POW, .typing = ARITHMETIC, .needs_native_f64 = true,
                 .needs_32_bits = true, .loop = LOOPS_ON_INTEGERS},
    [MAP_FLOORDIV] = {OPERATOR_FLOORDIV, .typing = ARITHMETIC, .needs_native_f64 = true,
                      .needs_32_bits = true, .loop = LOOPS_ON_FLOATS},
    [MAP_MOD] = {OPERATOR_MOD, .typing = ARITHMETIC, .needs_native_f64 = true,
                 .needs_32_bits = true, .loop = LOOPS_ON_FLOATS},
    [MAP_BITAND] = {OPERATOR_BITAND, .typing = BITWISE},
    [MAP_BITOR] = {OPERATOR_BITOR, .typing = BITWISE},
    [MAP_BITXOR] = {OPERATOR_BITXOR, .typing = BITWISE},
    [MAP_SHL] = {OPERATOR_SHL, .typing = BITWISE},
    [MAP_SHR] = {OPERATOR_SHR, .typing = BITWISE},
    [MAP_NOT] = {OPERATOR_NOT, .typing = LOGIC},
    [MAP_BITNOT] = {OPERATOR_BITNOT, .typing = BITWISE},
    [MAP_NEG] = {OPERATOR_NEG, .typing = ARITHMETIC},
    [MAP_ABS] = {OPERATOR_ABS, .typing = ARITHMETIC},
    [MAP_SIGN] = {OPERATOR_SIGN, .typing = ARITHMETIC},
    [MAP_SQRT] = {OPERATOR_SQRT, .typing = REAL, .needs_32_bits = true},
    [MAP_LOG] = {OPERATOR_LOG, .typing = REAL, .needs_native_f64 = true, .needs_32_bits = true},
    [MAP_LOG2] = {OPERATOR_LOG2, .typing = REAL, .needs_native_f64 = true, .needs_32_bits = true},
    [MAP_LOG10] = {OPERATOR_LOG10, .typing = REAL, .needs_native_f64 = true, .needs_32_bits = true},
    [MAP_LOG1P] = {OPERATOR_LOG1P, .typing = REAL, .needs_native_f64 = true, .needs_32_bits = true},
    [MAP_EXPM1] = {OPERATOR_EXPM1, .typing = REAL, .needs_native_f64 = true, .needs_32_bits = true},
    [MAP_TANH] = {OPERATOR_TANH, .typing = REAL, .needs_native_f64 = true, .needs_32_bits = true},
    [MAP_FLOOR] = {OPERATOR_FLOOR, .typing = ARITHMETIC},
    [MAP_CEIL] = {OPERATOR_CEIL, .typing = ARITHMETIC},
    [MAP_TRUNC] = {OPERATOR_TRUNC, .typing = ARITHMETIC},
    [MAP_RINT] = {OPERATOR_RINT, .typing = REAL},
    [MAP_ISNAN] = {OPERATOR_ISNAN, .typing = LOGIC},
    [MAP_ISINF] = {OPERATOR_ISINF, .typing = LOGIC},
    [MAP_ISFINITE] = {OPERATOR_ISFINITE, .typing = LOGIC},
};

struct map_types {
    vkm_dtype second; /* the type of b, or of the scalar as the kernel gets it */
    vkm_dtype work;   /* what both operands are converted to, or VKM_NO_DTYPE if they are not */
    vkm_dtype result;
};

static enum map_op op_of(const struct step *step) {
    return (enum map_op)step->options[OPTION_OP].choice;
}

static bool gives_truth(const struct rule *rule) {
    return rule->typing == COMPARISON || rule->typing == LOGIC;
}

static bool is_unary(const struct step *step) {
    return map_op_traits[op_of(step)] & TRAIT_UNARY;
}

/* Returns the working type of an operator whose result would usually have the type `usual`. */
static vkm_dtype work_for(enum map_op op, vkm_dtype usual, vkm_dtype result) {
    if (dtype_is_float(result) ? rules[op].typing == BITWISE : dtype_is_float(usual))
        return usual;
    vkm_dtype work = working_dtype(usual, result);
    /* Only add, sub and mul give the same bits if negative operands are made unsigned first. */
    bool loses_sign =
        dtype_is_signed_integer(usual) && !dtype_is_float(work) && !dtype_is_signed_integer(work);
    return loses_sign && op > MAP_MUL ? VKM_I64 : work;
}

static struct map_types types_of(const struct step *step) {
    const struct rule *rule = &rules[op_of(step)];
    const struct option_value *scalar = &step->options[OPTION_SCALAR];
    vkm_dtype a = step->inputs[A].layout.dtype, second = operand_or_scalar_dtype(step, B, a);
    vkm_dtype usual = common_dtype(a, second);
    struct map_types types = {.second = second};
    if (gives_truth(rule)) {
        if (rule->typing == COMPARISON && (dtype_is_float(a) || dtype_is_float(second)))
            types.work = usual;
        types.result = step_out_dtype(step, VKM_U8);
    } else {
        usual = rule->typing == REAL && !dtype_is_float(usual) ? VKM_F64 : usual;
        types.result = step_out_dtype(step, usual);
        types.work = work_for(op_of(step), usual, types.result);
    }
    if (scalar->given && !dtype_is_float(second)) {
        if (!gives_truth(rule))
            types.second = types.work;
        else if (!dtype_holds(second, scalar->number))
            types.second = scalar->number.kind == NUMBER_NEGATIVE ? VKM_I64 : VKM_U64;
    }
    return types;
}

static bool check_operands(const struct step *step, struct error *error) {
    const char *name = map_op_names[op_of(step)];
    bool has_b = step->inputs[B].given;
    if (!is_unary(step))
        return check_operand_or_scalar(step, B, name, error);
    return !(has_b || step->options[OPTION_SCALAR].given) ||
           BAD(error, "%s takes a alone, with no %s", name, has_b ? "b" : "scalar");
}

static bool refuse_floats(const struct step *step, struct error *error) {
    const char *name = map_op_names[op_of(step)];
    vkm_dtype a = step->inputs[A].layout.dtype, b = operand_or_scalar_dtype(step, B, a);
    if (dtype_is_float(a) || dtype_is_float(b))
        return BAD(error, "%s takes integers, and %s is a float", name,
                   dtype_is_float(a)       ? "a"
                   : step->inputs[B].given ? "b"
                                           : "scalar");
    return BAD(error, "%s needs an integer type that holds both %s and %s; convert one of them",
               name, dtype_name(a), dtype_name(b));
}

static bool check(const struct step *step, const struct tuning *tuning, struct layout *result,
                  struct error *error) {
    const struct option_value *scalar = &step->options[OPTION_SCALAR];
    if (!check_operands(step, error) || !check_broadcast(step, result, error))
        return false;
    struct map_types types = types_of(step);
    bool is_bitwise = rules[op_of(step)].typing == BITWISE;
    if (is_bitwise && dtype_is_float(types.work))
        return refuse_floats(step, error);
    if (scalar->given && !dtype_is_float(types.second) &&
        !dtype_holds(types.second, scalar->number))
        return BAD(error, "scalar does not fit %s; give %san out_dtype that holds it",
                   dtype_name(types.second), is_bitwise ? "" : "a float scalar, or ");
    result->dtype = types.result;
    return !rules[op_of(step)].needs_native_f64 ||
           check_native_arithmetic(tuning, map_op_names[op_of(step)], types.work, error);
}

static bool has_loop(const struct rule *rule, vkm_dtype work, const struct tuning *tuning) {
    if (rule->loop == LOOPS_IF_EMULATED)
        return work == VKM_F64 && !tuning->has_f64;
    return rule->loop == (dtype_is_float(work) ? LOOPS_ON_FLOATS : LOOPS_ON_INTEGERS);
}

static struct value express(const struct expressing *expressing) {
    const struct step *step = expressing->step;
    const struct rule *rule = &rules[op_of(step)];
    struct expression *expression = expressing->expression;
    struct map_types types = types_of(step);
    struct value a = expressing->inputs[A], b = is_unary(step) ? a : expressing->inputs[B];
    if (step->options[OPTION_SCALAR].given)
        b = expression_scalar(expression, types.second,
                              number_bits(step->options[OPTION_SCALAR].number, types.second));
    if (types.work) {
        a = expression_convert(expression, a, types.work);
        b = expression_convert(expression, b, types.work);
    }
    if (gives_truth(rule))
        return expression_apply(expression, rule->op, a, b, VKM_U8);
    expression->has_loop |= has_loop(rule, types.work, expressing->tuning);
    bool widens = rule->needs_32_bits && dtype_is_float(types.work) && is_narrow(types.work);
    vkm_dtype wide = widens ? VKM_F32 : types.work;
    a = expression_convert(expression, a, wide);
    b = expression_convert(expression, b, wide);
    struct value result = expression_apply(expression, rule->op, a, b, wide);
    return expression_convert(expression, result, types.work);
}

const struct operation_code map_code = {
    .check = check, .plan = elementwise_plan, .express = express, .fuses = elementwise_fuses};
