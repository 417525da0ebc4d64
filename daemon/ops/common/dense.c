#include "daemon/ops/common/dense.h"

#include <sys/param.h>

#include "daemon/ops/common/views.h"
#include "daemon/ops/copy/args.h"

enum accumulator copy_accumulator(const struct tuning *tuning, vkm_dtype from, vkm_dtype to) {
    if (from != to && (from == VKM_F64 || to == VKM_F64))
        return f64_accumulator(tuning);
    return bits_accumulator(wider_dtype(from, to));
}

/* Sorts the axes by the output's strides, smallest first, so that writes coalesce. */
static void order_axes(const struct layout *to, uint32_t *order) {
    for (uint32_t count = 0; count < to->ndim; count++) {
        uint32_t axis = to->ndim - 1 - count;
        uint32_t place = count;
        for (; place > 0 && to->strides[order[place - 1]] > to->strides[axis]; place--)
            order[place] = order[place - 1];
        order[place] = axis;
    }
}

/* Fills in the axes of a relayout, and returns the number of elements to write, with padding. */
static uint64_t describe_axes(const struct layout *from, const struct layout *to,
                              struct dispatch_args *args) {
    uint32_t order[VKM_MAX_DIMS];
    order_axes(to, order);
    uint64_t elements = 1;
    bool can_merge = false;
    for (uint32_t i = 0; i < to->ndim; i++) {
        uint32_t axis = order[i];
        uint32_t next = args->ndim;
        uint64_t length = to->shape[axis];
        bool plain = !layout_packs(from, axis) && !layout_packs(to, axis);
        if (layout_packs(from, axis)) {
            args->in_pack_axis = next;
            args->in_pack_shift = (uint32_t)__builtin_ctzll(from->pack_lanes);
        }
        if (layout_packs(to, axis)) {
            args->out_pack_axis = next;
            args->out_pack_shift = (uint32_t)__builtin_ctzll(to->pack_lanes);
            args->PACKED_LENGTH = length;
            length = divide_up(length, to->pack_lanes) * to->pack_lanes;
        }
        elements *= length;
        if (plain && length == 1)
            continue;
        args->ndim = append_axis(args, next, plain && can_merge, length, from->strides[axis],
                                 to->strides[axis]);
        can_merge = plain;
    }
    return elements;
}

void build_dense_copy(struct builder *builder, uint64_t elements, struct array from,
                      struct array to) {
    if (from.expression) {
        build_evaluation(builder, from.expression, to);
        return;
    }
    struct geometry geometry = geometry_for(
        builder->tuning, (struct dims){1, elements, 1}, wider_dtype(from.dtype, to.dtype),
        copy_accumulator(builder->tuning, from.dtype, to.dtype), TILING_COPY);
    build_tiled(builder, convert_modules, &geometry, from, to);
}

static uint32_t bits_for(uint64_t length) {
    return 64 - (uint32_t)__builtin_clzll(length - 1);
}

/* Returns the axis with the input's smallest stride. A broadcast axis does not count. */
static uint32_t fastest_input_axis(const struct dispatch_args *axes) {
    uint32_t fastest = 0;
    for (uint32_t axis = 1; axis < axes->ndim; axis++) {
        if (axes->in_strides[axis] && axes->in_strides[axis] < axes->in_strides[fastest])
            fastest = axis;
    }
    return fastest;
}

static void swap(uint64_t *values, uint32_t a, uint32_t b) {
    uint64_t first = values[a];
    values[a] = values[b];
    values[b] = first;
}

/* Rearranges the arguments for transpose.comp, or returns false if its tiles would not help. */
static bool tile_axes(struct dispatch_args *axes, uint64_t tile) {
    uint32_t across = fastest_input_axis(axes), tile_bits = bits_for(tile);
    if (across == 0 || axes->in_pack_shift || axes->out_pack_shift ||
        axes->shape[0] * axes->shape[across] < tile)
        return false;
    swap(axes->shape, 1, across);
    swap(axes->in_strides, 1, across);
    swap(axes->out_strides, 1, across);
    /* The tile is square unless one of the axes is shorter than that. */
    uint32_t along_output = MIN(bits_for(axes->shape[0]), (tile_bits + 1) / 2);
    axes->TILE_SHIFT = MIN(bits_for(axes->shape[1]), tile_bits - along_output);
    uint64_t groups = divide_up(axes->shape[0], tile >> axes->TILE_SHIFT) *
                      divide_up(axes->shape[1], UINT64_C(1) << axes->TILE_SHIFT);
    for (uint32_t axis = 2; axis < axes->ndim; axis++)
        groups *= axes->shape[axis];
    axes->groups = (uint32_t)groups;
    return true;
}

void build_copy(struct builder *builder, struct array from, const struct layout *from_layout,
                struct array to, const struct layout *to_layout) {
    enum accumulator accumulator = copy_accumulator(builder->tuning, from.dtype, to.dtype);
    if (to_layout->elements == 0)
        return;
    if ((from_layout->dense || from.expression) && to_layout->dense) {
        build_dense_copy(builder, to_layout->elements, from, to);
        return;
    }
    struct dispatch_args axes = {0};
    uint64_t elements = describe_axes(from_layout, to_layout, &axes);
    struct tile_shape tile = builder->tuning->flat_tile;
    bool transposes = tile_axes(&axes, tile_size(tile));
    struct dispatch *dispatch =
        transposes
            ? build_striped(builder, &transpose_modules[accumulator], elements, tile, from, to)
            : build_flat(builder, &relayout_modules[accumulator], elements, from, to);
    if (!transposes)
        axes.groups =
            (uint32_t)divide_up(elements, (uint64_t)builder->tuning->threads * RELAYOUT_ITEMS);
    dispatch->args = axes;
    dispatch_bind(dispatch, ARG_IN, from);
    dispatch_bind(dispatch, ARG_OUT, to);
}

struct array step_input(const struct step *step, unsigned index) {
    const struct operand *input = &step->inputs[index];
    return (struct array){.base =
                              input->expression ? BASE_NONE : (enum plan_base)(BASE_INPUT + index),
                          .dtype = input->layout.dtype,
                          .expression = input->expression};
}

struct array step_output(const struct step *step, unsigned index) {
    const struct operand *output = &step->outputs[index];
    return (struct array){.base =
                              (enum plan_base)((output->kept ? BASE_KEPT : BASE_OUTPUT) + index),
                          .dtype = output->layout.dtype,
                          .in_host = output->in_host && !output->kept};
}

struct array dense_form(struct builder *builder, struct array place, const struct layout *layout,
                        vkm_dtype dtype) {
    if (place.expression)
        return (struct array){.dtype = dtype, .expression = place.expression};
    if (layout->dense && layout->dtype == dtype)
        return place;
    return dense_copy(builder, place, layout, dtype);
}

struct array dense_copy(struct builder *builder, struct array place, const struct layout *layout,
                        vkm_dtype dtype) {
    struct layout dense = layout_dense_like(layout, dtype);
    struct array copy = build_scratch(builder, dtype, layout->elements);
    build_copy(builder, place, layout, copy, &dense);
    return copy;
}

struct array dense_input(struct builder *builder, const struct step *step, vkm_dtype dtype) {
    return dense_form(builder, step_input(step, 0), &step->inputs[0].layout, dtype);
}

struct array tiled_input(struct builder *builder, const struct step *step, vkm_dtype dtype) {
    const struct layout *layout = &step->inputs[0].layout;
    if (layout->dense || step->inputs[0].expression || layout->dtype != dtype ||
        !view_is_readable(layout))
        return dense_input(builder, step, dtype);
    struct array in_place = step_input(step, 0);
    in_place.strided = layout;
    return in_place;
}

bool reads_across_rows(struct array in, struct dims dims) {
    return in.strided && dims.inner == 1 &&
           view_has_transposed_rows(in.strided, dims.extent, SECTOR_ROWS);
}

struct array transposed_into(struct builder *builder, struct array in, struct dims dims,
                             struct array out) {
    /* Short rows need no transpose, since a workgroup takes several and uses all that it reads. */
    if (!reads_across_rows(in, dims) || in.dtype != out.dtype ||
        dims.extent < builder->tuning->threads)
        return in;
    builder->plan.depends_on_host_outputs = true;
    if (out.in_host)
        return in;
    struct layout dense = layout_dense_like(in.strided, in.dtype);
    build_copy(builder, in, in.strided, out, &dense);
    return out;
}

struct array separate_input(struct builder *builder, const struct step *step, vkm_dtype dtype) {
    return (step->in_place ? dense_copy : dense_form)(builder, step_input(step, 0),
                                                      &step->inputs[0].layout, dtype);
}

struct array dense_target(struct builder *builder, struct array place, const struct layout *layout,
                          vkm_dtype dtype) {
    if (layout->dense && layout->dtype == dtype)
        return place;
    return build_scratch(builder, dtype, layout->elements);
}

void deliver_target(struct builder *builder, struct array result, struct array place,
                    const struct layout *layout) {
    if (result.base != BASE_SCRATCH)
        return;
    struct layout dense = layout_dense_like(layout, result.dtype);
    build_copy(builder, result, &dense, place, layout);
}

struct array dense_output(struct builder *builder, const struct step *step, vkm_dtype dtype) {
    return dense_target(builder, step_output(step, 0), &step->outputs[0].layout, dtype);
}

void build_output_copy(struct builder *builder, const struct step *step, struct array result) {
    deliver_target(builder, result, step_output(step, 0), &step->outputs[0].layout);
}
