/* map: elementwise arithmetic, comparison and logic, with NumPy's broadcasting and types. */
#include "daemon/ops/common/broadcast.h"
#include "daemon/ops/common/fold.h"
#include "daemon/ops/expressions/elementwise.h"

enum { A, B };

/* How an operator's types follow from its operands'. */
enum typing {
    ARITHMETIC, /* It works in the common type. */
    REAL,       /* So does this, but it takes integers to f64. */
    COMPARISON, /* It gives a truth value. Integers are compared as they are. */
    LOGIC       /* It gives a truth value, and only asks whether each operand is zero. */
};

struct rule {
    uint32_t op; /* the operator of shaders/expressions/operators.glsl */
    enum typing typing;
    bool needs_native_f64; /* A device without f64 cannot emulate it. */
    /* The shader has a long loop: for every type, or only where it emulates f64. */
    enum { NO_LOOP, LOOPS_IF_EMULATED, LOOPS } loop;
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
        bool drops_fraction = dtype_is_float(usual) && !dtype_is_float(types.result);
        types.work = drops_fraction ? usual : working_dtype(usual, types.result);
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

static bool check(const struct step *step, const struct tuning *tuning, struct layout *result,
                  struct error *error) {
    const struct option_value *scalar = &step->options[OPTION_SCALAR];
    if (!check_operands(step, error) || !check_broadcast(step, result, error))
        return false;
    struct map_types types = types_of(step);
    if (scalar->given && !dtype_is_float(types.second) &&
        !dtype_holds(types.second, scalar->number))
        return BAD(error,
                   "scalar does not fit %s; give a float scalar, or an out_dtype that holds it",
                   dtype_name(types.second));
    result->dtype = types.result;
    return !rules[op_of(step)].needs_native_f64 ||
           check_native_arithmetic(tuning, map_op_names[op_of(step)], types.work, error);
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
    bool is_emulated = types.work == VKM_F64 && !expressing->tuning->has_f64;
    expression->has_loop |= rule->loop == LOOPS || (rule->loop == LOOPS_IF_EMULATED && is_emulated);
    return expression_apply(expression, rule->op, a, b, gives_truth(rule) ? VKM_U8 : types.work);
}

const struct operation_code map_code = {
    .check = check, .plan = elementwise_plan, .express = express, .fuses = elementwise_fuses};
