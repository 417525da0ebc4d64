/* Cases of each operator of map on each type, with the operands that are hardest for it. */
#include "tests/conformance/cases/cases.h"

/* A sample has every operator on f32 or i32, and each different routine on a wider type and on a
 * narrower one. */
static bool is_usual(enum map map, vkm_dtype type) {
    static const vkm_dtype others[MAPS][3] = {
        [MINIMUM] = {VKM_I32, VKM_BF16},
        [MAXIMUM] = {VKM_U64},
        [POW] = {VKM_F64, VKM_I64, VKM_F16},
        [FLOORDIV] = {VKM_F64, VKM_I64, VKM_I8},
        [MOD] = {VKM_F64, VKM_I32, VKM_U64},
        [SHL] = {VKM_U8},
        [SHR] = {VKM_I64},
        [NEG] = {VKM_U16},
        [ABS] = {VKM_I16},
        [SIGN] = {VKM_I64},
        [SQRT] = {VKM_F64, VKM_BF16},
        [LOG10] = {VKM_F64},
        [LOG1P] = {VKM_F64},
        [EXPM1] = {VKM_F64},
        [TANH] = {VKM_F64},
        [FLOOR] = {VKM_I32},
        [RINT] = {VKM_F64, VKM_F16},
        [ISFINITE] = {VKM_I32},
    };
    for (size_t i = 0; i < COUNT(others[map]); i++)
        if (others[map][i] == type)
            return true;
    return type == (operators[map].kind == NEEDS_INTEGERS ? VKM_I32 : VKM_F32);
}

static void add_operator(struct suite *suite, enum map map, vkm_dtype a, vkm_dtype b) {
    struct spec spec = {.op = {.kind = MAP, .map = map, .dtype = a}, .pattern = OPERANDS};
    spec.op.shape = SHAPE(suite->full ? 200000 : 5000);
    if (!operators[map].unary)
        spec.op.second = (struct operand){b, spec.op.shape};
    suite_add(suite, check_spec, spec);
    /* In this pattern many operands are equal, or a step apart. */
    spec.pattern = ENDS;
    if (!operators[map].unary && !spec_is_refused(&spec))
        suite_add_sibling(suite, check_spec, spec);
}

void add_operator_cases(struct suite *suite) {
    /* The common type of each pair is neither's own. */
    static const vkm_dtype pairs[][2] = {
        {VKM_I64, VKM_U64}, {VKM_U8, VKM_I8}, {VKM_F16, VKM_BF16}, {VKM_I32, VKM_F32}};
    suite_begin(suite, "elementwise/operators");
    for (enum map map = 0; map < MAPS; map++) {
        for (size_t i = 0; i < TYPES; i++) {
            bool refusal = map == BITNOT && all_types[i] == VKM_F32;
            suite->optional = !refusal && !is_usual(map, all_types[i]);
            add_operator(suite, map, all_types[i], all_types[i]);
        }
        for (size_t i = 0; !operators[map].unary && i < COUNT(pairs); i++) {
            suite->optional = i > 0 || (map != GE && map != BITAND);
            add_operator(suite, map, pairs[i][0], pairs[i][1]);
        }
    }
}
