#include "daemon/ops/common/builder.h"

#include <stdlib.h>

#include "daemon/ops/common/views.h"

_Static_assert(TYPE_U32 == VKM_U32 && TYPE_I32 == VKM_I32 && TYPE_U64 == VKM_U64 &&
                   TYPE_I64 == VKM_I64 && TYPE_F16 == VKM_F16 && TYPE_F32 == VKM_F32 &&
                   TYPE_F64 == VKM_F64 && TYPE_U8 == VKM_U8 && TYPE_I8 == VKM_I8 &&
                   TYPE_U16 == VKM_U16 && TYPE_I16 == VKM_I16 && TYPE_BF16 == VKM_BF16,
               "shaders number the types as the protocol does");
_Static_assert(OP_SUM == FOLD_SUM && OP_PROD == FOLD_PROD && OP_MIN == FOLD_MIN &&
                   OP_MAX == FOLD_MAX && OP_ARGMIN == FOLD_ARGMIN && OP_ARGMAX == FOLD_ARGMAX,
               "shaders number the folds as the protocol does");
_Static_assert(MODE_ADD == MAP_ADD && MODE_SUB == MAP_SUB && MODE_MUL == MAP_MUL &&
                   MODE_DIV == MAP_DIV && MODE_EXP == MAP_EXP && MODE_LT == MAP_LT &&
                   MODE_LE == MAP_LE && MODE_GT == MAP_GT && MODE_GE == MAP_GE &&
                   MODE_EQ == MAP_EQ && MODE_NE == MAP_NE && MODE_AND == MAP_AND &&
                   MODE_OR == MAP_OR,
               "shaders number map's operations as the protocol does");
_Static_assert(ARG_MAX_DIMS == VKM_MAX_DIMS, "a job record holds every axis");
_Static_assert(ID_COUNT <= KERNEL_CONSTANTS, "a kernel holds every constant");

void plan_free(struct plan *plan) {
    free(plan->dispatches);
    *plan = (struct plan){0};
}

struct array build_scratch(struct builder *builder, vkm_dtype dtype, struct view view) {
    struct array array = {
        .base = BASE_SCRATCH, .offset = builder->plan.scratch_size, .dtype = dtype};
    uint64_t bytes = view.outer * view.extent * view.inner * element_size(dtype);
    builder->plan.scratch_size += divide_up(bytes, PLAN_SCRATCH_ALIGNMENT) * PLAN_SCRATCH_ALIGNMENT;
    return array;
}

void dispatch_bind(struct dispatch *dispatch, unsigned slot, struct array array) {
    dispatch->bases[slot] = (uint8_t)array.base;
    dispatch->args.address[slot] = array.offset;
}

static struct dispatch *next_dispatch(struct builder *builder) {
    struct plan *plan = &builder->plan;
    if (plan->count == builder->capacity) {
        uint32_t capacity = 2 * builder->capacity + 1;
        struct dispatch *grown = reallocarray(plan->dispatches, capacity, sizeof *grown);
        if (!grown) {
            builder->out_of_memory = true;
            return &builder->spare;
        }
        plan->dispatches = grown;
        builder->capacity = capacity;
    }
    return &plan->dispatches[plan->count++];
}

struct kernel kernel_of(const struct tuning *tuning, const struct shader *shader,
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
    builder->plan.cost += elements * (element_size(in.dtype) + element_size(out.dtype));
    return dispatch;
}

struct dispatch *build_flat(struct builder *builder, const struct shader *shader, uint64_t count,
                            uint32_t thread_items, struct array in, struct array out) {
    uint32_t threads = builder->tuning->threads;
    struct dispatch *dispatch =
        add(builder, shader, (struct tile_shape){threads, 0}, count, in, out);
    dispatch->args.extent = count;
    dispatch->args.groups = (uint32_t)divide_up(count, (uint64_t)threads * thread_items);
    return dispatch;
}

struct dispatch *build_striped(struct builder *builder, const struct shader *shader, uint64_t count,
                               struct tile_shape shape, struct array in, struct array out) {
    struct dispatch *dispatch = add(builder, shader, shape, count, in, out);
    dispatch->args.extent = count;
    dispatch->args.groups = (uint32_t)divide_up(count ? count : 1, tile_size(shape));
    return dispatch;
}

struct dispatch *build_another(struct builder *builder, const struct dispatch *model) {
    struct dispatch *dispatch = next_dispatch(builder);
    *dispatch = *model;
    return dispatch;
}

void build_clear(struct builder *builder, struct array first) {
    first.dtype = VKM_U64;
    build_flat(builder, &clear_modules[ACC_U32],
               (builder->plan.scratch_size - first.offset) / sizeof(uint64_t), 1, (struct array){0},
               first);
}

struct dispatch *build_tiled(struct builder *builder, const struct shader *modules,
                             const struct geometry *geometry, struct array in, struct array out) {
    struct view view = geometry->view;
    uint64_t elements = view.outer * (view.extent ? view.extent : 1) * view.inner;
    struct tile_shape shape = {geometry->threads,
                               geometry_most_items(builder->tuning, geometry->accumulator)};
    struct dispatch *dispatch =
        add(builder, &modules[geometry->accumulator], shape, elements, in, out);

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

    struct dispatch_args *record = &dispatch->args;
    record->extent = view.extent;
    record->inner = view.inner;
    record->outer = view.outer;
    record->inner_padded = geometry_padded_inner(geometry);
    record->lines = geometry_lines(geometry);
    record->blocks = (uint32_t)geometry_blocks(geometry);
    record->tiles = (uint32_t)geometry_tiles(geometry);
    record->groups = record->blocks * record->tiles;
    if (in.strided) {
        constants[ID_VIEW_AXES] = view_describe(in.strided, record);
        constants[ID_VIEW_STEPS] = view_find_steps(record);
    }
    return dispatch;
}

void dispatch_in_runs(struct dispatch *dispatch, uint64_t runs) {
    struct dispatch_args *record = &dispatch->args;
    dispatch->kernel.constants[ID_PASS] = PASS_ROUNDS;
    record->rounds = (uint32_t)divide_up(record->tiles, runs);
    record->tiles = (uint32_t)runs;
    record->groups = record->blocks * record->tiles;
}
