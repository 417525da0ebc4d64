#include "reference_keys.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "reference.h"

_Static_assert(LDBL_MAX_EXP > DBL_MAX_EXP, "a real must have room above every finite f64");

static real key_at(const struct spec *spec, const void *x, uint64_t index) {
    struct bits bits = spec->bits;
    if (!bits.high)
        return load(spec->dtype, x, index);
    return load_bits(spec->dtype, x, index) >> bits.low & low_bits(bits.high - bits.low);
}

real ordered_key(real key) {
    /* Infinity steps down to make room for NaN above it. */
    return isnan(key) ? INFINITY : key == INFINITY ? LDBL_MAX : key;
}

struct rank reference_rank(const struct spec *spec, const void *x, uint64_t index,
                           uint64_t position) {
    real key = ordered_key(key_at(spec, x, index));
    return (struct rank){spec->descending ? -key : key, position};
}

bool rank_is_before(struct rank a, struct rank b) {
    return a.key < b.key || (a.key == b.key && a.position < b.position);
}

static int compare_ranks(const void *first, const void *second) {
    const struct rank *a = first, *b = second;
    return rank_is_before(*b, *a) - rank_is_before(*a, *b);
}

struct rank *reference_order(const struct spec *spec, const void *x, uint64_t first, uint64_t step,
                             uint64_t length) {
    struct rank *ranks = allocate(length, sizeof *ranks);
    for (uint64_t i = 0; i < length; i++)
        ranks[i] = reference_rank(spec, x, first + i * step, i);
    qsort(ranks, length, sizeof *ranks, compare_ranks);
    return ranks;
}

static bool same_elements(struct run *run, const char *name, vkm_dtype type, const void *got,
                          const void *want, uint64_t count) {
    uint64_t wrong = 0, first = 0;
    for (uint64_t i = 0; i < count; i++)
        if (load_bits(type, got, i) != load_bits(type, want, i) && wrong++ == 0)
            first = i;
    return wrong == 0 || fail(run,
                              "%s[%" PRIu64 "] is %.20Lg (0x%" PRIx64 "), want %.20Lg (0x%" PRIx64
                              ") (%" PRIu64 " of %" PRIu64 " wrong)",
                              name, first, load(type, got, first), load_bits(type, got, first),
                              load(type, want, first), load_bits(type, want, first), wrong, count);
}

/* Fills each array of `wanted` that has a type. */
static void sort_lines(const struct spec *spec, const void *x, const void *values,
                       const vkm_dtype *types, void *const *wanted) {
    struct lines lines = spec_lines(spec), kept = lines;
    if (spec->operation == TOPK)
        kept.length = spec->k;
    for (uint64_t line = 0; line < lines.outer * lines.inner; line++) {
        uint64_t first = line_start(lines, line);
        struct rank *ranks = reference_order(spec, x, first, lines.inner, lines.length);
        for (uint64_t i = 0; i < kept.length; i++) {
            uint64_t from = first + ranks[i].position * lines.inner;
            uint64_t to = line_start(kept, line) + i * lines.inner;
            store_bits(types[OUT], wanted[OUT], to, load_bits(types[OUT], x, from));
            if (types[INDICES])
                store_bits(types[INDICES], wanted[INDICES], to, ranks[i].position);
            if (types[MOVED_VALUES])
                store_bits(types[MOVED_VALUES], wanted[MOVED_VALUES], to,
                           load_bits(types[MOVED_VALUES], values, from));
        }
        free(ranks);
    }
}

bool reference_check_moved(struct run *run, const char *name, vkm_dtype from, vkm_dtype to,
                           const void *got, const void *want, uint64_t count) {
    struct spec copy = {.operation = COPY, .dtype = from, .out_dtype = to, .shape = SHAPE(count)};
    return from == to ? same_elements(run, name, to, got, want, count)
                      : reference_check(run, &copy, want, NULL, got);
}

bool reference_check_sort(struct run *run, const struct spec *spec, const void *x,
                          const void *values, const void *const *results) {
    struct shape shape = spec_result_shape(spec);
    uint64_t count = shape_count(&shape);
    const vkm_dtype types[] = {spec->dtype, spec_output_type(spec, INDICES), spec->values_dtype};
    void *wanted[OUTPUTS];
    for (enum output output = OUT; output < OUTPUTS; output++)
        wanted[output] = allocate(types[output] ? count : 0, sizeof(uint64_t));
    sort_lines(spec, x, values, types, wanted);

    bool passed = true;
    for (enum output output = OUT; output < OUTPUTS; output++) {
        if (passed && results[output])
            passed = reference_check_moved(run, spec_output_name(spec, output), types[output],
                                           spec_output_type(spec, output), results[output],
                                           wanted[output], count);
        free(wanted[output]);
    }
    return passed;
}

bool reference_check_histogram(struct run *run, const struct spec *spec, const void *x,
                               const void *counts) {
    struct shape shape = spec_result_shape(spec);
    vkm_dtype type = spec_result_type(spec);
    void *wanted = allocate(shape_count(&shape), vkm_dtype_size(type));
    uint64_t count = shape_count(&spec->shape), bins = spec_bins(spec);
    for (uint64_t i = 0; i < count; i++) {
        uint64_t at = (spec->tile ? i / spec->tile * bins : 0) + (uint64_t)key_at(spec, x, i);
        store_bits(type, wanted, at, load_bits(type, wanted, at) + 1);
    }
    bool passed = same_elements(run, "out", type, counts, wanted, shape_count(&shape));
    free(wanted);
    return passed;
}
