#include "tests/conformance/data/segments.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tests/conformance/data/data.h"

static uint64_t segment_count(const struct spec *spec) {
    return spec->op.segments.shape.dims[0] - 1;
}

/* Returns a segment's share of the elements, in proportion to the others'. */
static real weight(const struct spec *spec, uint64_t segment, struct random *random) {
    uint64_t count = segment_count(spec), twentieth = 20 * segment / count;
    double uniform = (double)random_between(random, 1, 1 << 30) / (1 << 30);
    switch (spec->segmentation) {
    case ANYWHERE:
        return -log(uniform);
    case POWER_LAW:
        return pow(uniform, -1.2);
    case EMPTY_START:
        return twentieth < 18 ? 0 : uniform;
    case EMPTY_MIDDLE:
        return twentieth > 0 && twentieth < 19 ? 0 : uniform;
    case EMPTY_END:
        return twentieth > 1 ? 0 : uniform;
    case LONG_AND_SHORT:
        return one_in(random, 8) ? uniform * 16 * (double)spec->op.shape.dims[0] / (double)count
                                 : 3 * uniform;
    default:
        return 1;
    }
}

static uint64_t *valid_offsets(const struct spec *spec) {
    uint64_t count = segment_count(spec), length = spec->op.shape.dims[0];
    uint64_t *offsets = allocate(count + 1, sizeof *offsets);
    real *before = allocate(count + 1, sizeof *before);
    struct random random = {~spec->seed};
    for (uint64_t i = 0; i < count; i++)
        before[i + 1] = before[i] + weight(spec, i, &random);
    for (uint64_t i = 1; i < count && before[count] > 0; i++) {
        real shift = spec->segmentation == NEARLY_EVEN ? (real)random_below(&random, 2) : 0;
        offsets[i] = (uint64_t)fminl(before[i] * length / before[count] + shift, length);
        offsets[i] = offsets[i] > offsets[i - 1] ? offsets[i] : offsets[i - 1];
    }
    offsets[count] = length;
    free(before);
    return offsets;
}

/* Gives the offsets the spec's flaw. There must be a few segments, and the first not empty. */
static void add_flaw(const struct spec *spec, uint64_t *offsets) {
    struct random random = {spec->seed};
    uint64_t count = segment_count(spec), length = spec->op.shape.dims[0];
    const uint64_t places[] = {2, count - 1, random_between(&random, 2, count - 1)};
    uint64_t *inner = &offsets[PICK(&random, places)];
    if (spec->flaw == LATE_START)
        offsets[0] = 1;
    else if (spec->flaw == DECREASING)
        *inner = inner[-1] - 1;
    else if (spec->flaw == EARLY_END || spec->flaw == LATE_END)
        offsets[count] = spec->flaw == EARLY_END ? length - 1 : length + 1;
    else if (spec->flaw == JUST_PAST)
        *inner = length + 1;
    else if (spec->flaw == HIGH_WORD)
        *inner += UINT64_C(1) << 32;
    else
        *inner = UINT64_MAX;
}

void *segments_offsets(const struct spec *spec) {
    uint64_t *offsets = valid_offsets(spec), count = segment_count(spec);
    if (spec->flaw)
        add_flaw(spec, offsets);
    void *elements = allocate(count + 1, type_size(spec->op.segments.dtype));
    for (uint64_t i = 0; i <= count; i++)
        store_bits(spec->op.segments.dtype, elements, i, offsets[i]);
    free(offsets);
    return elements;
}

void *segments_input(const struct spec *spec, struct random *random) {
    size_t size = type_size(spec->op.dtype);
    uint64_t *offsets = valid_offsets(spec);
    char *elements = allocate(spec->op.shape.dims[0], size);
    struct spec vector = *spec;
    for (uint64_t i = 0; i < segment_count(spec); i++) {
        vector.op = op_on_segment(&spec->op, offsets[i + 1] - offsets[i]);
        void *part = data_input(&vector, random);
        memcpy(elements + offsets[i] * size, part, vector.op.shape.dims[0] * size);
        free(part);
    }
    free(offsets);
    return elements;
}
