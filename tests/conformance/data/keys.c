#include "tests/conformance/data/keys.h"

#include <math.h>
#include <stdlib.h>

#include "tests/model/order.h"

/* What the keys of one line have in common. */
struct line_keys {
    const struct spec *spec;
    struct random *random;
    uint64_t base;
    uint64_t distinct; /* how many values the tied patterns draw from */
    unsigned byte;     /* the byte in which ONE_BYTE keys differ */
};

static uint64_t any_sign(const struct line_keys *line) {
    return random_bits(line->random) & sign_bit(line->spec->op.dtype);
}

static uint64_t any_fraction(const struct line_keys *line) {
    return random_between(line->random, 1, low_bits((unsigned)fraction_bits(line->spec->op.dtype)));
}

static uint64_t end_key(const struct line_keys *line) {
    vkm_dtype type = line->spec->op.dtype;
    uint64_t sign = sign_bit(type);
    if (line->spec->op.bins)
        return one_in(line->random, 2) ? 0 : line->spec->op.bins - 1;
    if (!is_float(type)) {
        const uint64_t integers[] = {0, 1, sign - 2, sign - 1};
        uint64_t magnitude = PICK(line->random, integers);
        return magnitude | any_sign(line);
    }
    uint64_t infinity = infinity_bits(type), normal = sign - infinity;
    uint64_t fraction = any_fraction(line);
    const uint64_t floats[] = {0,
                               0,
                               1,
                               fraction,
                               normal - 1,
                               normal,
                               infinity - 1,
                               infinity,
                               infinity + 1,
                               infinity + fraction,
                               sign - 1};
    uint64_t magnitude = PICK(line->random, floats);
    return magnitude | any_sign(line);
}

/* Zeros and NaNs are equal whatever their other bits, which then show the order of equals. */
static uint64_t equal_key(const struct line_keys *line) {
    vkm_dtype type = line->spec->op.dtype;
    if (!is_float(type) || line->base % 3 == 0)
        return line->base;
    uint64_t magnitude = line->base % 3 == 1 ? 0 : infinity_bits(type) + any_fraction(line);
    return magnitude | any_sign(line);
}

static uint64_t centred_key(const struct line_keys *line) {
    vkm_dtype type = line->spec->op.dtype;
    double value = 0;
    for (int i = 0; i < 3; i++)
        value += 4 * random_signed(line->random);
    if (!is_float(type))
        return to_bits(rint(10 * value));
    return encode(type, convert(value, VKM_F64, type));
}

static uint64_t draw_key(const struct line_keys *line) {
    uint64_t bits = random_bits(line->random);
    switch (line->spec->pattern) {
    case RANDOM:
        return bits;
    case EQUAL:
        return equal_key(line);
    case ONE_BYTE:
        return line->base ^ (bits & 0xff) << 8 * line->byte;
    case SKEWED:
        for (int i = 0; i < 3; i++)
            bits &= random_bits(line->random);
        return bits;
    case CENTRED:
        return centred_key(line);
    case ENDS:
        return end_key(line);
    default:
        return random_bits(&(struct random){line->base + bits % line->distinct});
    }
}

/* Keeps a key within the bins, or fills the bits that do not count with noise. */
static uint64_t fit_key(const struct line_keys *line, uint64_t key) {
    const struct spec *spec = line->spec;
    if (spec->op.bins)
        return key % (uint64_t)fminl(spec->op.bins, highest(spec->op.dtype) + 1);
    if (!spec->op.bits.high)
        return key;
    uint64_t counted = low_bits(spec->op.bits.high - spec->op.bits.low) << spec->op.bits.low;
    return (key & counted) | (random_bits(line->random) & ~counted);
}

void keys_fill(const struct spec *spec, struct random *random, void *elements) {
    vkm_dtype type = spec->op.dtype;
    struct lines lines = op_lines(&spec->op);
    void *keys = allocate(lines.length, type_size(type));
    struct source unsorted = array_source(type, keys);
    struct op order = {
        .dtype = type, .bits = spec->op.bits, .descending = spec->pattern == FALLING};
    for (uint64_t line = 0; line < lines.outer * lines.inner; line++) {
        struct line_keys common = {spec, random, .base = random_bits(random)};
        common.distinct =
            spec->pattern == FEW ? random_between(random, 2, 5) : lines.length / 4 + 2;
        common.byte = (unsigned)random_below(random, type_size(type));
        for (uint64_t i = 0; i < lines.length; i++)
            store_bits(type, keys, i, fit_key(&common, draw_key(&common)));
        struct rank *ranks = spec->pattern == RISING || spec->pattern == FALLING
                                 ? sorted_ranks(&order, &unsorted, 0, 1, lines.length)
                                 : NULL;
        for (uint64_t i = 0; i < lines.length; i++)
            store_bits(type, elements, line_start(lines, line) + i * lines.inner,
                       load_bits(type, keys, ranks ? ranks[i].position : i));
        free(ranks);
    }
    free(keys);
    if (spec->outlier != 0) {
        const uint64_t places[] = {0, lines.length - 1, random_below(random, lines.length)};
        store(type, elements, PICK(random, places), spec->outlier);
    }
}
