#include "segments.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "data.h"
#include "reference.h"
#include "reference_keys.h"

static uint64_t segment_count(const struct spec *spec) {
    return spec->segments.shape.dims[0] - 1;
}

/* A segment's share of the elements. */
static real weight(const struct spec *spec, uint64_t segment, struct random *random) {
    uint64_t count = segment_count(spec), twentieth = 20 * segment / count;
    double uniform = (double)random_between(random, 1, 1 << 30) / (1 << 30);
    switch (spec->cut) {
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
        return one_in(random, 8) ? uniform * 16 * (double)spec->shape.dims[0] / (double)count
                                 : 3 * uniform;
    default:
        return 1;
    }
}

static uint64_t *sound_offsets(const struct spec *spec) {
    uint64_t count = segment_count(spec), length = spec->shape.dims[0];
    uint64_t *offsets = allocate(count + 1, sizeof *offsets);
    real *before = allocate(count + 1, sizeof *before);
    struct random random = {~spec->seed};
    for (uint64_t i = 0; i < count; i++)
        before[i + 1] = before[i] + weight(spec, i, &random);
    for (uint64_t i = 1; i < count && before[count] > 0; i++) {
        real shift = spec->cut == NEARLY_EVEN ? (real)random_below(&random, 2) : 0;
        offsets[i] = (uint64_t)fminl(before[i] * length / before[count] + shift, length);
        offsets[i] = offsets[i] > offsets[i - 1] ? offsets[i] : offsets[i - 1];
    }
    offsets[count] = length;
    free(before);
    return offsets;
}

/* This needs a few segments, whose first is not empty. */
static void spoil(const struct spec *spec, uint64_t *offsets) {
    struct random random = {spec->seed};
    uint64_t count = segment_count(spec), length = spec->shape.dims[0];
    const uint64_t places[] = {2, count - 1, random_between(&random, 2, count - 1)};
    uint64_t *inner = &offsets[PICK(&random, places)];
    if (spec->flaw == LATE_START)
        offsets[0] = 1;
    else if (spec->flaw == FALLS)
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
    uint64_t *offsets = sound_offsets(spec), count = segment_count(spec);
    if (spec->flaw)
        spoil(spec, offsets);
    void *elements = allocate(count + 1, vkm_dtype_size(spec->segments.dtype));
    for (uint64_t i = 0; i <= count; i++)
        store_bits(spec->segments.dtype, elements, i, offsets[i]);
    free(offsets);
    return elements;
}

static struct spec without_segments(const struct spec *spec) {
    struct spec vector = *spec;
    vector.segments.dtype = VKM_NO_DTYPE;
    return vector;
}

void *segments_input(const struct spec *spec, struct random *random) {
    size_t size = vkm_dtype_size(spec->dtype);
    uint64_t *offsets = sound_offsets(spec);
    char *elements = allocate(spec->shape.dims[0], size);
    struct spec vector = without_segments(spec);
    for (uint64_t i = 0; i < segment_count(spec); i++) {
        vector.shape.dims[0] = offsets[i + 1] - offsets[i];
        void *part = data_input(&vector, random);
        memcpy(elements + offsets[i] * size, part, vector.shape.dims[0] * size);
        free(part);
    }
    free(offsets);
    return elements;
}

static const void *from(const void *elements, vkm_dtype type, uint64_t index) {
    return elements ? (const char *)elements + index * vkm_dtype_size(type) : NULL;
}

/* An empty vector has no extreme, but an empty segment does. */
static bool check_no_extreme(struct run *run, struct spec vector, const void *result) {
    if (spec_gives_index(&vector))
        return load(spec_result_type(&vector), result, 0) == -1 || fail(run, "the index is not -1");
    void *element = allocate(1, sizeof(uint64_t));
    vector.operation = SCAN;
    vector.exclusive = true;
    vector.shape = SHAPE(1);
    bool passed = reference_check(run, &vector, element, NULL, result);
    free(element);
    return passed;
}

bool segments_check(struct run *run, const struct spec *spec, const void *x, const void *second,
                    const void *const *results) {
    uint64_t *offsets = sound_offsets(spec);
    struct spec vector = without_segments(spec);
    bool passed = true, each_has_mask = shape_count(&spec->mask_shape) != 1;
    struct run part = *run;
    for (uint64_t i = 0; passed && i < segment_count(spec); i++) {
        uint64_t start = offsets[i];
        const void *own[OUTPUTS], *elements = from(x, spec->dtype, start);
        for (enum output output = OUT; output < OUTPUTS; output++)
            own[output] = from(results[output], spec_output_type(spec, output),
                               spec->operation == REDUCE ? i : start);
        vector.shape.dims[0] = offsets[i + 1] - start;
        if (each_has_mask)
            vector.mask_shape = vector.shape;
        const void *mask = from(second, spec->mask_dtype, each_has_mask ? start : 0);
        if (spec->operation == SORT)
            passed = reference_check_sort(&part, &vector, elements,
                                          from(second, spec->values_dtype, start), own);
        else if (spec_is_refused(&vector))
            passed = check_no_extreme(&part, vector, own[OUT]);
        else
            passed = reference_check(&part, &vector, elements, mask, own[OUT]);
        if (!passed)
            fail(run, "segment %" PRIu64 ", from %" PRIu64 " to %" PRIu64 ": %s", i, start,
                 offsets[i + 1], part.failure);
    }
    free(offsets);
    return passed;
}
