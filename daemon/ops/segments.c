#include "daemon/ops/segments.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "daemon/ops/dense.h"
#include "daemon/ops/operation.h"

/* 0, which is x's, if the operation takes none. */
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
        return FAIL(error, VKM_BAD_ARGUMENT, "x has shape %s; with segments it must be a vector",
                    layout_shape_text(x).text);
    if (!check_vector(step, position, error) || !check_integers(step, position, error))
        return false;
    if (offsets->elements == 0)
        return FAIL(error, VKM_BAD_ARGUMENT, "segments is empty; n segments take n + 1 offsets");
    return x->elements + offsets->elements <= MAX_LINE_LENGTH ||
           FAIL(error, VKM_TOO_LARGE,
                "x and segments have %" PRIu64 " elements together; the limit is %" PRIu64,
                x->elements + offsets->elements, MAX_LINE_LENGTH);
}

void dispatch_on_segments(struct dispatch *dispatch, const struct segments *segments) {
    dispatch_bind(dispatch, JOB_SEGMENTS, segments->table);
    dispatch->record.extent = segments->length;
    dispatch->record.lines = segments->count;
    dispatch->record.tiles = (uint32_t)segments->stretches;
}

struct segments build_segments(struct builder *builder, const struct step *step, uint64_t stretch,
                               bool reverse) {
    const struct layout *layout = &step_segments(step)->layout;
    struct segments segments = {.count = layout->elements - 1,
                                .length = step->inputs[0].layout.elements,
                                .reverse = reverse};
    segments.stretches = divide_up(segments.count + segments.length, stretch);
    struct array offsets =
        dense_form(builder, step_input(step, position_of(step)), layout, layout->dtype);
    segments.table = build_scratch(builder, VKM_U32,
                                   (struct view){1, layout->elements + segments.stretches + 1, 1});

    struct tile_shape shape = builder->tuning->pick_tile;
    struct dispatch *copy = build_striped(builder, &offsets_modules[ACC_U32], layout->elements,
                                          shape, offsets, segments.table);
    copy->kernel.constants[ID_REVERSE] = reverse;
    copy->record.inner = segments.length;
    copy->checks = true;

    uint32_t seam = builder->tuning->subgroup_size * shape.items;
    struct dispatch *cut = build_flat(builder, &cut_modules[ACC_U32],
                                      MAX(segments.stretches + 1, segments.count / seam), 1,
                                      (struct array){0}, (struct array){0});
    dispatch_on_segments(cut, &segments);
    cut->record.inner = stretch;
    cut->record.rounds = seam;
    cut->checks = true;
    return segments;
}
