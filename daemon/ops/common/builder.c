#include "daemon/ops/common/builder.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "daemon/ops/common/views.h"
#include "daemon/ops/expressions/code.h"

_Static_assert(TYPE_U32 == VKM_U32 && TYPE_I32 == VKM_I32 && TYPE_U64 == VKM_U64 &&
                   TYPE_I64 == VKM_I64 && TYPE_F16 == VKM_F16 && TYPE_F32 == VKM_F32 &&
                   TYPE_F64 == VKM_F64 && TYPE_U8 == VKM_U8 && TYPE_I8 == VKM_I8 &&
                   TYPE_U16 == VKM_U16 && TYPE_I16 == VKM_I16 && TYPE_BF16 == VKM_BF16,
               "shaders number the types as the protocol does");
_Static_assert(OP_SUM == FOLD_SUM && OP_PROD == FOLD_PROD && OP_MIN == FOLD_MIN &&
                   OP_MAX == FOLD_MAX && OP_ARGMIN == FOLD_ARGMIN && OP_ARGMAX == FOLD_ARGMAX,
               "shaders number the folds as the protocol does");
_Static_assert(ARG_MAX_DIMS == VKM_MAX_DIMS, "dispatch_args holds every axis");
_Static_assert(ID_COUNT <= KERNEL_CONSTANTS, "a kernel holds every constant");

void plan_free(struct plan *plan) {
    free(plan->dispatches);
    free(plan->expressions);
    *plan = (struct plan){0};
}

struct array build_scratch(struct builder *builder, vkm_dtype dtype, uint64_t count) {
    struct array array = {
        .base = BASE_SCRATCH, .offset = builder->plan.scratch_size, .dtype = dtype};
    uint64_t bytes = count * element_size(dtype);
    builder->plan.scratch_size += divide_up(bytes, PLAN_SCRATCH_ALIGNMENT) * PLAN_SCRATCH_ALIGNMENT;
    return array;
}

void dispatch_bind(struct dispatch *dispatch, unsigned slot, struct array array) {
    dispatch->bases[slot] = (uint8_t)array.base;
    dispatch->args.address[slot] = array.offset;
}

void build_settle_cost(struct builder *builder) {
    const struct plan *plan = &builder->plan;
    if (!plan->count)
        return;
    struct dispatch *last = &plan->dispatches[plan->count - 1];
    uint64_t threads = (uint64_t)last->args.groups * last->kernel.constants[ID_THREADS];
    last->cost = MAX(plan->cost - builder->settled_cost, threads * sizeof(uint32_t));
    builder->settled_cost = plan->cost;
}

static struct dispatch *next_dispatch(struct builder *builder) {
    struct plan *plan = &builder->plan;
    if (plan->count == builder->capacity) {
        uint32_t capacity = 2 * builder->capacity + 1;
        struct dispatch *grown = reallocarray(plan->dispatches, capacity, sizeof *grown);
        if (!grown) {
            builder->out_of_memory = true;
            return &builder->dummy;
        }
        plan->dispatches = grown;
        builder->capacity = capacity;
    }
    build_settle_cost(builder);
    return &plan->dispatches[plan->count++];
}

/* Returns the kernel with only the constants that no job changes. */
static struct kernel kernel_of(const struct tuning *tuning, const struct shader *shader,
                               struct tile_shape shape) {
    return (struct kernel){shader,
                           {[ID_THREADS] = shape.threads,
                            [ID_GENERAL_THREADS] = shape.threads,
                            [ID_ITEMS] = shape.items,
                            [ID_SUBGROUP] = tuning->subgroup_size,
                            [ID_LOCKSTEP] = tuning->lockstep,
                            [ID_NVIDIA] = tuning->is_nvidia,
                            [ID_WINDOW] = tuning->window,
                            [ID_COUNT_SLOTS] = tuning->count_slots}};
}

static const struct shader *fused_form(const struct tuning *tuning, const struct shader *shader) {
    return tuning->has_f64 ? shader->fused : shader->fused_no64;
}

void list_module(const struct kernel_list *list, const struct shader *modules,
                 enum accumulator accumulator, struct tile_shape shape) {
    bool needs_f64 = accumulator == ACC_F64 || accumulator == ACC_SCALED64;
    bool usable = list->tuning->has_f64 ? accumulator != ACC_EMULATED : !needs_f64;
    const struct shader *shader = &modules[accumulator];
    if (list->is_fused)
        shader = fused_form(list->tuning, shader);
    if (!usable || !shader || !shader->words)
        return;
    const struct kernel kernel = kernel_of(list->tuning, shader->general, shape);
    list->visit(list->context, &kernel);
}

void list_kernel(const struct kernel_list *list, const struct shader *modules,
                 struct tile_shape shape) {
    for (int i = 0; i < ACC_COUNT; i++)
        list_module(list, modules, i, shape);
}

void list_radix_kernel(const struct kernel_list *list, const struct shader *modules) {
    list_module(list, modules, ACC_U32, list->tuning->key_tile);
    list_module(list, modules, ACC_U32, list->tuning->pair_tile);
    list_kernel(list, modules, list->tuning->wide_tile);
}

/* Gives a dispatch the expression that computes its first input. */
static void bind_expression(struct builder *builder, struct dispatch *dispatch, struct array in) {
    struct plan *plan = &builder->plan;
    struct planned_expression *planned =
        reallocarray(plan->expressions, plan->expression_count + 1, sizeof *planned);
    if (!planned) {
        builder->out_of_memory = true;
        return;
    }
    plan->expressions = planned;
    planned += plan->expression_count;
    dispatch->expression = (uint8_t)++plan->expression_count;
    dispatch->is_costly = expression_is_costly(in.expression);
    if (in.expression->result.dtype == in.dtype) {
        code_write(in.expression, planned);
    } else {
        struct expression converted = *in.expression;
        converted.result = expression_convert(&converted, converted.result, in.dtype);
        code_write(&converted, planned);
    }
    memcpy(dispatch->kernel.constants + ID_CODE, planned->args.code, sizeof planned->args.code);
    plan->cost += in.expression->layout.elements * expression_source_bytes(in.expression);
}

static struct dispatch *add(struct builder *builder, const struct shader *shader,
                            struct tile_shape shape, uint64_t elements, struct array in,
                            struct array out) {
    struct dispatch *dispatch = next_dispatch(builder);
    *dispatch = (struct dispatch){.kernel = kernel_of(builder->tuning, shader, shape)};
    uint32_t *constants = dispatch->kernel.constants;
    constants[ID_IN_TYPE] = in.dtype;
    constants[ID_OUT_TYPE] = out.dtype;
    dispatch_bind(dispatch, ARG_IN, in);
    dispatch_bind(dispatch, ARG_OUT, out);
    builder->plan.cost += elements * element_size(out.dtype);
    if (!in.expression) {
        builder->plan.cost += elements * element_size(in.dtype);
    } else if (in.expression->layout.elements) {
        const struct shader *fused = fused_form(builder->tuning, shader);
        dispatch->kernel.shader = fused ? fused : shader;
        bind_expression(builder, dispatch, in);
    }
    return dispatch;
}

struct dispatch *build_flat(struct builder *builder, const struct shader *shader, uint64_t count,
                            struct array in, struct array out) {
    struct tile_shape shape = {builder->tuning->threads, 1};
    struct dispatch *dispatch = build_striped(builder, shader, count, shape, in, out);
    dispatch->kernel.constants[ID_ITEMS] = 0; /* The shader has no such constant. */
    return dispatch;
}

struct dispatch *build_striped(struct builder *builder, const struct shader *shader, uint64_t count,
                               struct tile_shape shape, struct array in, struct array out) {
    struct dispatch *dispatch = add(builder, shader, shape, count, in, out);
    dispatch->args.extent = count;
    dispatch->args.groups = (uint32_t)divide_up(count ? count : 1, tile_size(shape));
    return dispatch;
}

struct dispatch *build_duplicate(struct builder *builder, const struct dispatch *model) {
    struct dispatch *dispatch = next_dispatch(builder);
    *dispatch = *model;
    return dispatch;
}

void build_evaluation(struct builder *builder, const struct expression *expression,
                      struct array out) {
    struct tile_shape shape = builder->tuning->flat_tile;
    struct dispatch *dispatch = build_striped(
        builder, &evaluate_modules[f64_accumulator(builder->tuning)], expression->layout.elements,
        shape, (struct array){.dtype = out.dtype, .expression = expression}, out);
    /* A chunk of the widest array fills a thread's widest access. */
    uint32_t widest = dtype_size(out.dtype);
    for (uint32_t i = 0; i < expression->source_count; i++) {
        if (expression->sources[i].dtype)
            widest = MAX(widest, dtype_size(expression->sources[i].dtype));
    }
    dispatch->kernel.constants[ID_CHUNK] = MIN(16 / widest, shape.items);
}

void build_clear(struct builder *builder, struct array first) {
    first.dtype = VKM_U64;
    build_flat(builder, &clear_modules[ACC_U32],
               (builder->plan.scratch_size - first.offset) / sizeof(uint64_t), NO_ARRAY, first);
}

struct dispatch *build_tiled(struct builder *builder, const struct shader *modules,
                             const struct geometry *geometry, struct array in, struct array out) {
    struct dims dims = geometry->dims;
    uint64_t elements = dims.outer * (dims.extent ? dims.extent : 1) * dims.inner;
    struct tile_shape shape = {geometry->threads,
                               geometry_max_items(builder->tuning, geometry->accumulator)};
    struct dispatch *dispatch =
        add(builder, &modules[geometry->accumulator], shape, elements, in, out);
    dispatch->is_costly |= geometry->accumulator == ACC_SCALED32 ||
                           geometry->accumulator == ACC_SCALED64 ||
                           geometry->accumulator == ACC_EMULATED;

    uint32_t *constants = dispatch->kernel.constants;
    constants[ID_TILE_THREADS] = geometry->threads;
    constants[ID_GENERAL_THREADS] = geometry->threads <= builder->tuning->threads
                                        ? builder->tuning->threads
                                        : builder->tuning->max_threads;
    constants[ID_ACROSS] = geometry->across;
    constants[ID_TEAM] = geometry->team;
    constants[ID_CHUNKS] = geometry->chunks;
    constants[ID_CHUNK] = geometry->chunk;
    constants[ID_LINES] = geometry->lines;
    constants[ID_ADJACENT] = geometry->adjacent && !in.strided && element_size(in.dtype) == 2 &&
                             element_size(out.dtype) == 2;
    constants[ID_SLABS] = geometry->slabs;
    constants[ID_REVERSE] = geometry->reverse;

    struct dispatch_args *args = &dispatch->args;
    args->extent = dims.extent;
    args->inner = dims.inner;
    args->outer = dims.outer;
    args->inner_padded = geometry_padded_inner(geometry);
    args->lines = geometry_lines(geometry);
    args->blocks = (uint32_t)geometry_blocks(geometry);
    args->tiles = (uint32_t)geometry_tiles(geometry);
    args->groups = args->blocks * args->tiles;
    if (in.strided) {
        constants[ID_VIEW_AXES] = view_describe(in.strided, args);
        constants[ID_VIEW_STEPS] = view_find_steps(args);
    }
    return dispatch;
}

void dispatch_in_runs(struct dispatch *dispatch, uint64_t runs) {
    struct dispatch_args *args = &dispatch->args;
    dispatch->kernel.constants[ID_PASS] = PASS_ROUNDS;
    args->rounds = (uint32_t)divide_up(args->tiles, runs);
    args->tiles = (uint32_t)runs;
    args->groups = args->blocks * args->tiles;
}
