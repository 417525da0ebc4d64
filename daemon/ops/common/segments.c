#include "daemon/ops/common/segments.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "daemon/ops/common/dense.h"
#include "daemon/ops/common/fold.h"
#include "daemon/ops/common/operation.h"

/* Returns the position of the step's input `segments`, or 0 if it has none. */
static unsigned position_of(const struct step *step) {
    for (unsigned i = 1; step->operation->inputs[i].name; i++) {
        if (step->inputs[i].given && strcmp(step->operation->inputs[i].name, "segments") == 0)
            return i;
    }
    return 0;
}

const struct operand *step_segments(const struct step *step) {
    unsigned position = position_of(step);
    return position ? &step->inputs[position] : NULL;
}

bool check_segments(const struct step *step, struct error *error) {
    unsigned position = position_of(step);
    if (!position)
        return true;
    const struct layout *x = &step->inputs[0].layout, *offsets = &step->inputs[position].layout;
    if (x->ndim > 1)
        return BAD(error, "x has shape %s; with segments it must be a vector",
                   layout_shape_text(x).text);
    if (!check_vector(step, position, error) || !check_integers(step, position, error))
        return false;
    if (offsets->elements == 0)
        return BAD(error, "segments is empty; n segments take n + 1 offsets");
    return x->elements + offsets->elements <= MAX_LINE_LENGTH ||
           FAIL(error, VKM_TOO_LARGE,
                "x and segments have %" PRIu64 " elements together; the limit is %" PRIu64,
                x->elements + offsets->elements, MAX_LINE_LENGTH);
}

void dispatch_on_segments(struct dispatch *dispatch, const struct segments *segments) {
    dispatch_bind(dispatch, ARG_SEGMENTS, segments->table);
    dispatch->args.extent = segments->length;
    dispatch->args.SEGMENT_COUNT = segments->count;
    dispatch->args.SLICE_COUNT = (uint32_t)segments->slices;
}

struct segments segments_of(const struct step *step, uint64_t slice) {
    struct segments segments = {.count = step_segments(step)->layout.elements - 1,
                                .length = step->inputs[0].layout.elements};
    segments.slices = divide_up(segments.count + segments.length, slice);
    return segments;
}

struct dispatch *build_offset_check(struct builder *builder, const struct step *step,
                                    struct array copy) {
    const struct layout *layout = &step_segments(step)->layout;
    struct array offsets =
        dense_form(builder, step_input(step, position_of(step)), layout, layout->dtype);
    struct dispatch *dispatch = build_striped(builder, &offsets_modules[ACC_U32], layout->elements,
                                              builder->tuning->offset_tile, offsets, copy);
    dispatch->kernel.constants[ID_OUT_TYPE] = VKM_U32;
    dispatch->args.LAST_OFFSET = step->inputs[0].layout.elements;
    dispatch->checks = true;
    return dispatch;
}

struct segments build_marked_segments(struct builder *builder, const struct step *step,
                                      bool reverse, bool with_offsets) {
    uint64_t subgroup_size = builder->tuning->subgroup_size;
    struct segments segments = segments_of(step, subgroup_size * SLICE_ROWS);
    segments.reverse = reverse;
    if (with_offsets)
        segments.offsets = build_scratch(builder, VKM_U32, segments.count + 1);
    uint64_t words = segments.slices * subgroup_size;
    segments.table = build_scratch(builder, VKM_U32, words + segments.slices + 1);
    build_clear(builder, segments.table);
    struct dispatch *check = build_offset_check(builder, step, segments.offsets);
    check->kernel.constants[ID_REVERSE] = reverse;
    dispatch_bind(check, ARG_SEGMENTS, segments.table);
    if (segments.count == 0)
        return segments;

    dispatch_on_segments(
        build_flat(builder, &ends_modules[ACC_U32], segments.slices, NO_ARRAY, NO_ARRAY),
        &segments);
    struct array counts = segments.table;
    counts.offset += words * dtype_size(counts.dtype);
    build_exclusive_sum(builder, counts, segments.slices + 1);
    return segments;
}
