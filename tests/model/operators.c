#include "tests/model/operators.h"

#include <math.h>

const struct operator_facts operators[MAPS] = {
    [ADD] = {"add"},
    [SUB] = {"sub"},
    [MUL] = {"mul"},
    [DIV] = {"div", NEEDS_FLOATS},
    [EXP] = {"exp", NEEDS_FLOATS, .unary = true},
    [LT] = {"lt", GIVES_TRUTH},
    [LE] = {"le", GIVES_TRUTH},
    [GT] = {"gt", GIVES_TRUTH},
    [GE] = {"ge", GIVES_TRUTH},
    [EQ] = {"eq", GIVES_TRUTH},
    [NE] = {"ne", GIVES_TRUTH},
    [AND] = {"and", GIVES_TRUTH},
    [OR] = {"or", GIVES_TRUTH},
    [XOR] = {"xor", GIVES_TRUTH},
    [MINIMUM] = {"min"},
    [MAXIMUM] = {"max"},
    [POW] = {"pow", .ulps = 2},
    [FLOORDIV] = {"floordiv"},
    [MOD] = {"mod"},
    [BITAND] = {"bitand", NEEDS_INTEGERS},
    [BITOR] = {"bitor", NEEDS_INTEGERS},
    [BITXOR] = {"bitxor", NEEDS_INTEGERS},
    [SHL] = {"shl", NEEDS_INTEGERS},
    [SHR] = {"shr", NEEDS_INTEGERS},
    [NOT] = {"not", GIVES_TRUTH, .unary = true},
    [BITNOT] = {"bitnot", NEEDS_INTEGERS, .unary = true},
    [NEG] = {"neg", .unary = true},
    [ABS] = {"abs", .unary = true},
    [SIGN] = {"sign", .unary = true},
    [SQRT] = {"sqrt", NEEDS_FLOATS, .unary = true},
    [LN] = {"log", NEEDS_FLOATS, .unary = true, .ulps = 3},
    [LOG2] = {"log2", NEEDS_FLOATS, .unary = true, .ulps = 3},
    [LOG10] = {"log10", NEEDS_FLOATS, .unary = true, .ulps = 3},
    [LOG1P] = {"log1p", NEEDS_FLOATS, .unary = true, .ulps = 3},
    [EXPM1] = {"expm1", NEEDS_FLOATS, .unary = true, .ulps = 2},
    [TANH] = {"tanh", NEEDS_FLOATS, .unary = true, .ulps = 4},
    [FLOOR] = {"floor", .unary = true},
    [CEIL] = {"ceil", .unary = true},
    [TRUNC] = {"trunc", .unary = true},
    [RINT] = {"rint", NEEDS_FLOATS, .unary = true},
    [ISNAN] = {"isnan", GIVES_TRUTH, .unary = true},
    [ISINF] = {"isinf", GIVES_TRUTH, .unary = true},
    [ISFINITE] = {"isfinite", GIVES_TRUTH, .unary = true},
};

bool operator_truth(enum map map, real a, real b) {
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
    case OR:
        return a != 0 || b != 0;
    case XOR:
        return (a != 0) != (b != 0);
    case NOT:
        return a == 0;
    case ISNAN:
        return isnan(a);
    case ISINF:
        return isinf(a);
    default:
        return isfinite(a);
    }
}

/* ---- Integers ---- */

/* This holds every quotient of two 64-bit integers, whatever their signs. */
__extension__ typedef __int128 wide;

static wide floored_quotient(wide a, wide b) {
    return b == 0 ? 0 : a / b - (a % b != 0 && (a < 0) != (b < 0));
}

static uint64_t integer_power(wide a, wide b) {
    if (b < 0)
        return a == 1 || a == -1 ? (uint64_t)(b % 2 ? a : 1) : 0;
    uint64_t power = 1;
    for (int bit = 63; bit >= 0; bit--)
        power *= power * (b >> bit & 1 ? (uint64_t)a : 1);
    return power;
}

/* Returns the result modulo 2^64. */
static uint64_t integer_result(enum map map, unsigned width, wide a, wide b) {
    unsigned distance = b < 0 || b > width ? width : (unsigned)b;
    switch (map) {
    case ADD:
        return (uint64_t)(a + b);
    case SUB:
        return (uint64_t)(a - b);
    case MUL:
        return (uint64_t)a * (uint64_t)b;
    case MINIMUM:
        return (uint64_t)(a < b ? a : b);
    case MAXIMUM:
        return (uint64_t)(a > b ? a : b);
    case POW:
        return integer_power(a, b);
    case FLOORDIV:
        return (uint64_t)floored_quotient(a, b);
    case MOD:
        return b == 0 ? 0 : (uint64_t)(a - floored_quotient(a, b) * b);
    case BITAND:
        return (uint64_t)(a & b);
    case BITOR:
        return (uint64_t)(a | b);
    case BITXOR:
        return (uint64_t)(a ^ b);
    case SHL:
        return (uint64_t)a * (uint64_t)((wide)1 << distance);
    case SHR:
        return (uint64_t)floored_quotient(a, (wide)1 << distance);
    case BITNOT:
        return (uint64_t)~a;
    case NEG:
        return (uint64_t)-a;
    case ABS:
        return (uint64_t)(a < 0 ? -a : a);
    case SIGN:
        return (uint64_t)((a > 0) - (a < 0));
    default: /* An integer is already rounded. */
        return (uint64_t)a;
    }
}

static wide to_wide(real integer) {
    return integer < 0 ? (wide)(int64_t)integer : (wide)(uint64_t)integer;
}

real operator_on_integers(enum map map, vkm_dtype type, real a, real b) {
    return wrap(type, integer_result(map, type_bits(type), to_wide(a), to_wide(b)));
}

/* ---- Floats ---- */

/* Rounds a result of f64 arithmetic on f32 operands to what f32 arithmetic gives. */
static double in_type(vkm_dtype type, double value) {
    return type == VKM_F32 ? (float)value : value;
}

/* NumPy rounds at each of these steps, which shows in the last bits of a huge quotient. */
static double floored_division(bool wants_remainder, vkm_dtype type, double a, double b) {
    double rest = fmod(a, b);
    bool wraps = rest != 0 && (rest < 0) != (b < 0);
    if (wants_remainder)
        return wraps ? in_type(type, rest + b) : copysign(rest, b);
    if (b == 0)
        return a / b;
    double times = in_type(type, in_type(type, in_type(type, a - rest) / b) - wraps);
    if (times == 0)
        return copysign(0, a / b);
    return floor(times) + (times - floor(times) > 0.5);
}

static real extreme(bool greater, real a, real b) {
    if (isnan(a) || isnan(b))
        return NAN;
    bool a_is_less = a == b ? signbit(a) : a < b;
    return a_is_less == greater ? b : a;
}

real operator_on_floats(enum map map, vkm_dtype type, real a, real b) {
    static real (*const functions[MAPS])(real) = {
        [ABS] = fabsl,    [LN] = logl,      [LOG2] = log2l, [LOG10] = log10l,
        [LOG1P] = log1pl, [EXPM1] = expm1l, [TANH] = tanhl, [FLOOR] = floorl,
        [CEIL] = ceill,   [TRUNC] = truncl, [RINT] = rintl};
    switch (map) {
    case MINIMUM:
    case MAXIMUM:
        return extreme(map == MAXIMUM, a, b);
    case POW:
        return powl(a, b);
    case FLOORDIV:
    case MOD:
        return floored_division(map == MOD, type, (double)a, (double)b);
    case NEG:
        return -a;
    case SIGN:
        return isnan(a) ? a : (a > 0) - (a < 0);
    case SQRT: /* A root in `real` would be rounded twice on its way to f64. */
        return sqrt((double)a);
    default:
        return functions[map](a);
    }
}

real ulp_of(vkm_dtype type, real value) {
    real least = type == VKM_F32 ? FLT_MIN : DBL_MIN;
    return ldexpl(1, ilogbl(fmaxl(fabsl(value), least)) - fraction_bits(type));
}

/* True for the special cases, whole powers that the type holds, and logarithms of such powers. */
static bool is_exact(enum map map, vkm_dtype type, real a, real b, real answer) {
    if (answer == 0 || !isfinite(answer) || !isfinite(a))
        return true;
    if (map == POW)
        return a == 1 || (b == rintl(b) && convert(answer, type, type) == answer);
    return (map == LOG2 || map == LOG10) && a == powl(map == LOG2 ? 2 : 10, rintl(answer));
}

real operator_error(enum map map, vkm_dtype type, real a, real b, real answer) {
    if (operators[map].ulps == 0 || is_exact(map, type, a, b, answer))
        return 0;
    return operators[map].ulps * ulp_of(type, answer);
}
