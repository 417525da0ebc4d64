/* map: elementwise arithmetic, comparison and logic, with NumPy's broadcasting and types. */
#include <sys/param.h>

#include "daemon/ops/common/broadcast.h"
#include "daemon/ops/common/dense.h"
#include "daemon/ops/common/fold.h"
#include "daemon/ops/common/operation.h"
#include "daemon/ops/map/args.h"

_Static_assert(MODE_ADD == MAP_ADD && MODE_SUB == MAP_SUB && MODE_MUL == MAP_MUL &&
                   MODE_DIV == MAP_DIV && MODE_EXP == MAP_EXP && MODE_LT == MAP_LT &&
                   MODE_LE == MAP_LE && MODE_GT == MAP_GT && MODE_GE == MAP_GE &&
                   MODE_EQ == MAP_EQ && MODE_NE == MAP_NE && MODE_AND == MAP_AND &&
                   MODE_OR == MAP_OR,
               "shaders number map's operations as the protocol does");

enum { A, B };

struct map_types {
    vkm_dtype second; /* the type of b, or of the scalar as the kernel gets it */
    vkm_dtype work, result;
    uint64_t scalar;
};

static enum map_op op_of(const struct step *step) {
    return (enum map_op)step->options[OPTION_OP].choice;
}

/* A scalar takes a's type where it can. */
static vkm_dtype operand_dtype(const struct step *step) {
    vkm_dtype a = step->inputs[A].layout.dtype;
    if (step->inputs[B].given)
        return step->inputs[B].layout.dtype;
    return step->options[OPTION_SCALAR].number.kind == NUMBER_FLOAT && !dtype_is_float(a) ? VKM_F64
                                                                                          : a;
}

static struct map_types arithmetic_types(const struct step *step) {
    vkm_dtype second = operand_dtype(step),
              usual = common_dtype(step->inputs[A].layout.dtype, second);
    if (op_of(step) >= MAP_DIV && !dtype_is_float(usual))
        usual = VKM_F64;
    vkm_dtype result = step_out_dtype(step, usual);
    bool drops_fraction = dtype_is_float(usual) && !dtype_is_float(result);
    return (struct map_types){second, drops_fraction ? usual : working_dtype(usual, result), result,
                              0};
}

/* Returns the types of a comparison or logical operation. With any integer working type, the kernel
 * compares integers exactly. */
static struct map_types truth_types(const struct step *step) {
    vkm_dtype a = step->inputs[A].layout.dtype, second = operand_dtype(step);
    bool compares_floats = op_of(step) < MAP_AND && (dtype_is_float(a) || dtype_is_float(second));
    return (struct map_types){second, compares_floats ? common_dtype(a, second) : VKM_U32,
                              step_out_dtype(step, VKM_U8), 0};
}

static void place_scalar(const struct step *step, struct map_types *types) {
    struct number scalar = step->options[OPTION_SCALAR].number;
    if (!dtype_is_float(types->second)) {
        if (op_of(step) < MAP_LT)
            types->second = types->work;
        else if (!dtype_holds(types->second, scalar))
            types->second = scalar.kind == NUMBER_NEGATIVE ? VKM_I64 : VKM_U64;
    }
    types->scalar = dtype_is_float(types->second)
                        ? float_bits(number_to_double(scalar), types->second)
                        : scalar.u & all_bits(types->second);
}

static struct map_types types_of(const struct step *step) {
    struct map_types types = op_of(step) < MAP_LT ? arithmetic_types(step) : truth_types(step);
    if (!step->inputs[B].given)
        place_scalar(step, &types);
    return types;
}

static bool check_operands(const struct step *step, struct error *error) {
    bool has_b = step->inputs[B].given, has_scalar = step->options[OPTION_SCALAR].given;
    if (op_of(step) == MAP_EXP)
        return !(has_b || has_scalar) ||
               BAD(error, "exp takes a alone, with no %s", has_b ? "b" : "scalar");
    return has_b != has_scalar || BAD(error, "%s needs b or scalar, and has %s",
                                      map_op_names[op_of(step)], has_b ? "both" : "neither");
}

static bool check(const struct step *step, const struct tuning *tuning, struct layout *result,
                  struct error *error) {
    const struct layout *a = &step->inputs[A].layout, *b = &step->inputs[B].layout;
    const struct option_value *scalar = &step->options[OPTION_SCALAR];
    if (!check_operands(step, error))
        return false;
    if (!broadcast_shapes(a, b, result))
        return BAD(error, "a of shape %s and b of shape %s do not broadcast",
                   layout_shape_text(a).text, layout_shape_text(b).text);
    struct map_types types = types_of(step);
    if (scalar->given && !dtype_is_float(types.second) &&
        !dtype_holds(types.second, scalar->number))
        return BAD(error,
                   "scalar does not fit %s; give a float scalar, or an out_dtype that holds it",
                   dtype_name(types.second));
    result->dtype = types.result;
    return op_of(step) != MAP_EXP || check_native_arithmetic(tuning, "exp", types.work, error);
}

/* Vulkan lets f32 division and exp be a few ulp out, so those run in f64 if the device has it. */
static enum accumulator accumulator_for(const struct step *step, const struct tuning *tuning,
                                        const struct map_types *types) {
    enum map_op op = op_of(step);
    bool converts_f64 = op < MAP_LT && types->result == VKM_F64;
    if (types->work == VKM_F64 || converts_f64 ||
        ((op == MAP_DIV || op == MAP_EXP) && tuning->has_f64))
        return f64_accumulator(tuning);
    return bits_accumulator(wider_dtype(wider_dtype(step->inputs[A].layout.dtype, types->second),
                                        wider_dtype(types->work, types->result)));
}

/* Returns CHUNK for chunks.glsl. The widest type fills 16 bytes, and the narrowest must fill 4. */
static uint32_t chunk_for(const struct step *step, const struct map_types *types,
                          const struct dispatch *dispatch) {
    const struct dispatch_args *axes = &dispatch->args;
    bool has_b = step->inputs[B].given;
    if (axes->FASTER_AXES || axes->in_strides[0] != 1 || (has_b && axes->SECOND_STRIDES[0] != 1))
        return 1;
    uint32_t a = dtype_size(step->inputs[A].layout.dtype), result = dtype_size(types->result);
    uint32_t b = dtype_size(types->second);
    uint32_t chunk = MIN(16 / MAX(MAX(a, b), result), dispatch->kernel.constants[ID_ITEMS]);
    return chunk * MIN(MIN(a, b), result) >= 4 ? chunk : 1;
}

static void plan(const struct step *step, struct builder *builder) {
    struct map_types types = types_of(step);
    struct source a = source_of(builder, step, A, false), b = {.array.dtype = types.second};
    if (step->inputs[B].given)
        b = source_of(builder, step, B, false);
    struct array out = dense_output(builder, step, types.result);
    const struct shader *shader = &map_modules[accumulator_for(step, builder->tuning, &types)];
    struct dispatch *dispatch =
        build_broadcast(builder, shader, &a, &b, &step->outputs[0].layout, out);
    dispatch->kernel.constants[ID_CHUNK] = chunk_for(step, &types, dispatch);
    dispatch->kernel.constants[ID_MODE] = op_of(step);
    dispatch->kernel.constants[ID_WORK_TYPE] = types.work;
    dispatch->args.SCALAR_OPERAND = types.scalar;
    dispatch->args.TRUE_BITS = dtype_is_float(types.result) ? float_bits(1, types.result) : 1;
    build_output_copy(builder, step, out);
}

static void list_kernels(const struct kernel_list *list) {
    list_kernel(list, map_modules, list->tuning->flat_tile);
}

const struct operation_code map_code = {
    .check = check, .plan = plan, .list_kernels = list_kernels, .build_order = BUILD_FIRST};
