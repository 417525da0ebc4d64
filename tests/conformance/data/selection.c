#include "tests/conformance/data/selection.h"

#include <math.h>
#include <stdlib.h>

#include "tests/conformance/data/data.h"
#include "tests/conformance/data/operands.h"
#include "tests/model/order.h"

static void *keys_like(vkm_dtype type, uint64_t count, enum pattern pattern,
                       struct random *random) {
    struct spec keys = {
        .op.kind = SORT, .op.dtype = type, .op.shape = SHAPE(count), .pattern = pattern};
    return data_input(&keys, random);
}

/* True if compact is to keep the element, or a run is to start there. */
static bool is_marked(const struct spec *spec, uint64_t index, struct random *random) {
    /* A band is longer than a tile, and no multiple of one. */
    enum { BAND = 9001 };
    switch (spec->density) {
    case HALF:
        return one_in(random, 2);
    case RARE:
        return one_in(random, 300);
    case NEARLY_ALL:
        return !one_in(random, 300);
    case BANDS:
        return index / BAND % 2;
    case ONLY_LAST:
        return index + 1 == shape_count(&spec->op.shape);
    default:
        return spec->density == EVERY_ELEMENT;
    }
}

static void sort_rows(const struct spec *spec, void *keys) {
    struct lines lines = op_lines(&spec->op);
    struct source source = array_source(spec->op.dtype, keys);
    uint64_t *row = allocate(lines.length, sizeof *row);
    for (uint64_t first = 0; first < lines.outer * lines.length; first += lines.length) {
        struct rank *ranks = sorted_ranks(&spec->op, &source, first, 1, lines.length);
        for (uint64_t i = 0; i < lines.length; i++)
            row[i] = load_bits(spec->op.dtype, keys, first + ranks[i].position);
        for (uint64_t i = 0; i < lines.length; i++)
            store_bits(spec->op.dtype, keys, first + i, row[i]);
        free(ranks);
    }
    free(row);
}

/* A true element often has only one bit set, which a load of another width or as a float would
 * miss. */
static void *make_mask(const struct spec *spec, vkm_dtype type, struct random *random) {
    uint64_t count = shape_count(&spec->op.shape), sign = is_float(type) ? sign_bit(type) : 0;
    void *mask = allocate(count, type_size(type));
    for (uint64_t i = 0; i < count; i++) {
        uint64_t bits = UINT64_C(1) << random_below(random, type_bits(type) - is_float(type));
        bits = one_in(random, 8) ? UINT64_MAX : bits;
        bits = is_marked(spec, i, random) ? bits : 0;
        store_bits(type, mask, i, bits | (random_bits(random) & sign));
    }
    return mask;
}

void *selection_input(const struct spec *spec, struct random *random) {
    uint64_t count = shape_count(&spec->op.shape);
    if (spec->pattern == OPERANDS)
        return operands_first(spec, random);
    if (spec->op.kind == WHERE)
        return make_mask(spec, spec->op.dtype, random);
    void *x = keys_like(spec->op.dtype, count, spec->pattern, random);
    for (uint64_t i = 1; spec->op.kind == RUNS && i < count; i++)
        if (!is_marked(spec, i, random))
            store_bits(spec->op.dtype, x, i, load_bits(spec->op.dtype, x, i - 1));
    if (spec->op.kind == SEARCHSORTED && spec->flaw != UNSORTED)
        sort_rows(spec, x);
    return x;
}

static uint64_t bad_index(enum flaw flaw, uint64_t length) {
    return flaw == NEGATIVE    ? ~length
           : flaw == JUST_PAST ? length
           : flaw == HIGH_WORD ? UINT64_C(1) << 32
                               : UINT64_MAX;
}

void *selection_indices(const struct spec *spec, struct random *random) {
    vkm_dtype type = spec->op.second.dtype;
    uint64_t count = shape_count(&spec->op.second.shape), length = op_lines(&spec->op).length;
    real least = fmaxl(lowest(type), -(real)length), most = fminl(highest(type), (real)length - 1);
    void *indices = allocate(count, type_size(type));
    for (uint64_t i = 0; i < count; i++) {
        real any = least + random_between(random, 0, (uint64_t)(most - least));
        const real choices[] = {least, most, any, any, any, any, any, any};
        store(type, indices, i, PICK(random, choices));
    }
    const uint64_t places[] = {0, count - 1, random_below(random, count)};
    if (spec->flaw)
        store_bits(type, indices, PICK(random, places), bad_index(spec->flaw, length));
    return indices;
}

/* Returns the index in `x` that an element of the second operand is likely to meet. */
static uint64_t likely_match(const struct spec *spec, uint64_t index, struct random *random) {
    const struct shape *own = &spec->op.second.shape;
    if (spec->op.kind == MAP)
        return index % shape_count(&spec->op.shape);
    struct lines lines = op_lines(&spec->op);
    uint64_t row = own->ndim > 1 ? index / own->dims[own->ndim - 1] % lines.outer : 0;
    return row * lines.length + random_below(random, lines.length);
}

/* Makes map's b or searchsorted's queries. Half of their elements equal an element of `x`, or as
 * near as its type allows, or one step off. */
static void *make_near_values(const struct spec *spec, const void *x, struct random *random) {
    vkm_dtype type = spec->op.second.dtype;
    uint64_t count = shape_count(&spec->op.second.shape);
    void *values = keys_like(type, count, spec->pattern, random);
    for (uint64_t i = 0; shape_count(&spec->op.shape) && i < count; i++) {
        if (one_in(random, 2))
            continue;
        real value = load(spec->op.dtype, x, likely_match(spec, i, random));
        store(type, values, i, convert(value, spec->op.dtype, type));
        store_bits(type, values, i, load_bits(type, values, i) + random_below(random, 3) - 1);
    }
    return values;
}

void *selection_second(const struct spec *spec, const void *x, struct random *random) {
    const struct operand *second = &spec->op.second;
    if (spec->pattern == OPERANDS)
        return operands_second(spec, x, random);
    if (spec->op.kind == WHERE)
        return keys_like(second->dtype, shape_count(&second->shape), spec->pattern, random);
    return spec->op.kind == COMPACT  ? make_mask(spec, second->dtype, random)
           : spec->op.kind == GATHER ? selection_indices(spec, random)
                                     : make_near_values(spec, x, random);
}

void *selection_third(const struct spec *spec, struct random *random) {
    const struct operand *third = &spec->op.third;
    return keys_like(third->dtype, shape_count(&third->shape), spec->pattern, random);
}
