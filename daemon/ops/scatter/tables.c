#include "daemon/ops/scatter/tables.h"

#include <sys/param.h>

#include "daemon/ops/common/operation.h"
#include "daemon/ops/common/radix.h"
#include "daemon/ops/common/views.h"
#include "daemon/ops/scatter/args.h"
#include "daemon/ops/searchsorted/args.h"

_Static_assert(FOLD_ASSIGNING == SCATTER_ASSIGN && FOLD_ADDING == SCATTER_ADD &&
                   FOLD_LEAST == SCATTER_MIN && FOLD_GREATEST == SCATTER_MAX,
               "shaders number scatter's operations as the protocol does");

/* Every element of x has a slot, unless x has more than this many for each update, and so many in
 * all that clearing its slots would take longer than sorting the updates' targets. */
#define MAX_SLOTS_PER_UPDATE 4
#define FEW_SLOTS 16384
/* A workgroup takes up to this many tiles, so that emptying its cache is a small part of its work.
 */
#define MAX_ROUNDS 8

static uint64_t elements_of_x(const struct updates *updates) {
    return updates->dims.outer * updates->axis_length * updates->dims.inner;
}

/* A float sum reads narrower floats as they are, since widening them would change nothing. */
static vkm_dtype term_dtype(const struct updates *updates, const struct tables *tables) {
    vkm_dtype values = updates->values.array.dtype, result = tables->result;
    bool widens =
        dtype_is_float(values) && dtype_is_float(result) && dtype_size(values) < dtype_size(result);
    return updates->op == SCATTER_ADD && widens ? values : result;
}

/* With L limbs, a term loses less than 2^(1 - L * LIMB_BITS) of its slot's greatest term. So 2^32
 * terms lose under 7.7e-6 of that with two limbs, and under 2.3e-13 with three. */
static uint32_t limbs_of(const struct updates *updates, const struct tables *tables) {
    if (updates->op != SCATTER_ADD || !tables->result)
        return 0;
    return tables->result == VKM_F64 ? 3 : dtype_is_float(tables->result) ? 2 : 1;
}

static uint32_t carries_of(const struct updates *updates, const struct tables *tables) {
    bool carries = dtype_is_float(tables->result) || dtype_size(tables->result) == 8;
    return carries ? limbs_of(updates, tables) : 0;
}

static uint32_t maxima_of(const struct updates *updates, const struct tables *tables) {
    if (!tables->result)
        return 0;
    if (updates->op == SCATTER_ADD)
        return dtype_is_float(tables->result);
    return updates->op != SCATTER_ASSIGN && dtype_size(tables->result) == 8 ? 2 : 1;
}

/* Sets the arguments of updates.glsl, except for the address of the indices. */
static void describe_updates(struct dispatch *dispatch, const struct updates *updates) {
    const struct layout *shape = &updates->shape;
    struct layout indices = with_dimensions(&updates->indices.layout, shape->ndim),
                  values = with_dimensions(&updates->values.layout, shape->ndim);
    struct dispatch_args *args = &dispatch->args;
    uint32_t axes = 0;
    for (uint32_t axis = shape->ndim; axis-- > 0;) {
        if (shape->shape[axis] != 1)
            axes = append_axis(args, axes, true, shape->shape[axis], stride_along(&indices, axis),
                               stride_along(&values, axis));
    }
    bool has_values = updates->values.array.base != BASE_NONE;
    bool dense = axes == 1 && args->in_strides[0] == 1 && args->SECOND_STRIDES[0] == has_values;
    uint32_t *constants = dispatch->kernel.constants;
    constants[ID_VIEW_AXES] = dense ? 0 : axes;
    constants[ID_HAS_VALUES] = has_values;
    constants[ID_VALUE_TYPE] = updates->values.array.dtype;
    constants[ID_MANY_LINES] = updates->dims.outer * updates->dims.inner > 1;
    dispatch_bind(dispatch, ARG_SECOND, updates->values.array);
    args->SCALAR_VALUE = updates->scalar;
    args->INDEX_COUNT = updates->dims.extent;
    args->AXIS_LENGTH = updates->axis_length;
    args->inner = updates->dims.inner;
}

/* Sets the arguments of tables.glsl. */
static void describe_tables(struct dispatch *dispatch, const struct updates *updates,
                            const struct tables *tables) {
    uint32_t *constants = dispatch->kernel.constants;
    constants[ID_FOLD] = updates->op;
    constants[ID_WORK_TYPE] = term_dtype(updates, tables);
    constants[ID_LIMBS] = limbs_of(updates, tables);
    constants[ID_COUNTING] = tables->counting;
    dispatch_bind(dispatch, ARG_TABLES, tables->maxima);
    dispatch->args.SUMS_OFFSET = tables->sums.offset - tables->maxima.offset;
    dispatch->args.CARRIES_OFFSET = tables->carries.offset - tables->maxima.offset;
    dispatch->args.SLOT_COUNT = tables->slots;
}

/* Gives the tables a slot for each update, in the order of their targets. Returns the updates with
 * a slot in place of each index: the first slot that lists the update's target. */
static struct updates build_slots(struct builder *builder, const struct updates *updates,
                                  struct tables *tables) {
    uint64_t count = updates->shape.elements, last = elements_of_x(updates) - 1;
    vkm_dtype dtype = last > UINT32_MAX ? VKM_U64 : VKM_U32;
    struct source targets = {build_scratch(builder, dtype, count),
                             layout_dense_like(&updates->shape, dtype)};
    struct dispatch *dispatch = build_flat(builder, &targets_modules[ACC_U64], count,
                                           updates->indices.array, targets.array);
    describe_updates(dispatch, updates);
    dispatch->checks = true;

    tables->slots = (uint32_t)count;
    tables->targets = build_scratch(builder, dtype, count);
    const struct ordering ordering = {.dtype = dtype,
                                      .bits = {0, 64 - (uint32_t)__builtin_clzll(last)},
                                      .rows = 1,
                                      .length = count,
                                      .kept = count};
    build_sort(builder, &ordering, (struct pairs){.keys = targets.array},
               (struct pairs){.keys = tables->targets});

    struct updates slotted = *updates;
    slotted.indices = (struct source){build_scratch(builder, VKM_U32, count), targets.layout};
    slotted.dims = (struct dims){1, count, 1};
    slotted.axis_length = count;
    dispatch = build_broadcast(builder, &search_modules[bits_accumulator(dtype)],
                               &(struct source){.array = tables->targets}, &targets,
                               &targets.layout, slotted.indices.array);
    dispatch->kernel.constants[ID_WORK_TYPE] = VKM_U32;
    dispatch->args.SORTED_LENGTH = count;
    dispatch->args.SORTED_STRIDE = 1;
    return slotted;
}

/* Divides shared memory into entries of `planes` words. Threads that meet at a slot use different
 * copies of it, so few slots get as many copies as fit. */
static void describe_cache(struct dispatch *dispatch, const struct tuning *tuning, uint32_t planes,
                           uint32_t slots) {
    uint32_t words = tuning->scatter_tile.threads * CACHE_WORDS_PER_THREAD;
    uint32_t copies = tuning->subgroup_size;
    while (copies > 1 && words / planes / copies < slots)
        copies /= 2;
    bool tagged = words / planes < slots;
    uint32_t *constants = dispatch->kernel.constants;
    constants[ID_TAGGED] = tagged;
    constants[ID_COPIES] = copies;
    constants[ID_ENTRIES] = words / (planes * copies + tagged);
}

static void build_deposit(struct builder *builder, const struct updates *updates,
                          const struct tables *tables, uint32_t mode) {
    const struct tuning *tuning = builder->tuning;
    uint64_t count = updates->shape.elements;
    struct dispatch *dispatch =
        build_striped(builder, &deposit_modules[ACC_U64], count, tuning->scatter_tile,
                      updates->indices.array, NO_ARRAY);
    describe_updates(dispatch, updates);
    describe_tables(dispatch, updates, tables);
    uint32_t sums = limbs_of(updates, tables) + tables->counting + carries_of(updates, tables);
    describe_cache(dispatch, tuning, mode == DEPOSIT_SUMS ? sums : 1, tables->slots);
    dispatch->kernel.constants[ID_MODE] = mode;
    dispatch->checks = true;
    struct dispatch_args *args = &dispatch->args;
    args->rounds = (uint32_t)MIN(divide_up(args->groups, tuning->count_groups), MAX_ROUNDS);
    args->groups = (uint32_t)divide_up(args->groups, args->rounds);
    builder->plan.cost += count * (dtype_size(updates->values.array.dtype) +
                                   dispatch->kernel.constants[ID_TAGGED] * SCATTERED_READ_COST);
}

struct tables build_tables(struct builder *builder, const struct updates *updates, vkm_dtype result,
                           bool counting) {
    uint64_t elements = elements_of_x(updates);
    uint64_t most_slots = MAX(updates->shape.elements * MAX_SLOTS_PER_UPDATE, FEW_SLOTS);
    struct tables tables = {.slots = (uint32_t)elements, .result = result, .counting = counting};
    struct updates slotted = elements > MIN(most_slots, MAX_LINE_LENGTH)
                                 ? build_slots(builder, updates, &tables)
                                 : *updates;
    uint64_t slots = tables.slots;
    uint32_t maxima = maxima_of(updates, &tables), columns = limbs_of(updates, &tables) + counting;
    tables.maxima = build_scratch(builder, VKM_U32, slots * maxima);
    tables.sums = build_scratch(builder, VKM_U32, slots * (columns == 3 ? 4 : columns));
    tables.carries = build_scratch(builder, VKM_U32, slots * carries_of(updates, &tables));
    build_clear(builder, tables.maxima);
    if (maxima > 0)
        build_deposit(builder, &slotted, &tables, DEPOSIT_FIRST_WORDS);
    if (maxima > 1)
        build_deposit(builder, &slotted, &tables, DEPOSIT_SECOND_WORDS);
    if (columns > 0)
        build_deposit(builder, &slotted, &tables, DEPOSIT_SUMS);
    return tables;
}

void build_settling(struct builder *builder, const struct updates *updates,
                    const struct tables *tables, struct array x, struct array out,
                    struct array counts) {
    struct dispatch *dispatch =
        build_flat(builder, &settle_modules[ACC_U64], tables->slots, x, out);
    describe_updates(dispatch, updates);
    describe_tables(dispatch, updates, tables);
    dispatch->kernel.constants[ID_TARGET_TYPE] = tables->targets.dtype;
    dispatch_bind(dispatch, ARG_TARGETS, tables->targets);
    dispatch_bind(dispatch, ARG_COUNTS_OUT, counts);
}
