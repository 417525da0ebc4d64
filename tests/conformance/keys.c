#include "keys.h"

#include <math.h>
#include <stdlib.h>

#include "reference_keys.h"

/* What the keys of one line have in common. */
struct source {
    const struct spec *spec;
    struct random *random;
    uint64_t base;
    uint64_t distinct; /* how many values the tied patterns draw from */
    unsigned byte;     /* the one in which keys differ */
};

static uint64_t any_sign(const struct source *source) {
    return random_bits(source->random) & sign_bit(source->spec->dtype);
}

static uint64_t any_fraction(const struct source *source) {
    return random_between(source->random, 1,
                          low_bits((unsigned)fraction_bits(source->spec->dtype)));
}

static uint64_t end_key(const struct source *source) {
    vkm_dtype type = source->spec->dtype;
    uint64_t sign = sign_bit(type);
    if (source->spec->bins)
        return one_in(source->random, 2) ? 0 : source->spec->bins - 1;
    if (!is_float(type)) {
        const uint64_t integers[] = {0, 1, sign - 2, sign - 1};
        uint64_t magnitude = PICK(source->random, integers);
        return magnitude | any_sign(source);
    }
    uint64_t infinity = infinity_bits(type), normal = sign - infinity;
    uint64_t fraction = any_fraction(source);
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
    uint64_t magnitude = PICK(source->random, floats);
    return magnitude | any_sign(source);
}

/* Zeros and NaNs are equal whatever their other bits, which then show the order of equals. */
static uint64_t equal_key(const struct source *source) {
    vkm_dtype type = source->spec->dtype;
    if (!is_float(type) || source->base % 3 == 0)
        return source->base;
    uint64_t magnitude = source->base % 3 == 1 ? 0 : infinity_bits(type) + any_fraction(source);
    return magnitude | any_sign(source);
}

static uint64_t centred_key(const struct source *source) {
    vkm_dtype type = source->spec->dtype;
    double value = 0;
    for (int i = 0; i < 3; i++)
        value += 4 * random_signed(source->random);
    if (!is_float(type))
        return to_bits(rint(10 * value));
    union {
        uint64_t bits;
        double wide;
        float single;
    } key = {0};
    store(type, &key, 0, convert(value, VKM_F64, type));
    return key.bits;
}

static uint64_t draw_key(const struct source *source) {
    uint64_t bits = random_bits(source->random);
    switch (source->spec->pattern) {
    case RANDOM:
        return bits;
    case EQUAL:
        return equal_key(source);
    case ONE_BYTE:
        return source->base ^ (bits & 0xff) << 8 * source->byte;
    case SKEWED:
        for (int i = 0; i < 3; i++)
            bits &= random_bits(source->random);
        return bits;
    case CENTRED:
        return centred_key(source);
    case ENDS:
        return end_key(source);
    default:
        return random_bits(&(struct random){source->base + bits % source->distinct});
    }
}

/* Keeps a key within the bins, or fills the bits that do not count with noise. */
static uint64_t fit_key(const struct source *source, uint64_t key) {
    const struct spec *spec = source->spec;
    if (spec->bins)
        return key % (uint64_t)fminl(spec->bins, highest(spec->dtype) + 1);
    if (!spec->bits.high)
        return key;
    uint64_t counted = low_bits(spec->bits.high - spec->bits.low) << spec->bits.low;
    return (key & counted) | (random_bits(source->random) & ~counted);
}

void keys_fill(const struct spec *spec, struct random *random, void *elements) {
    vkm_dtype type = spec->dtype;
    struct lines lines = spec_lines(spec);
    void *keys = allocate(lines.length, vkm_dtype_size(type));
    struct spec order = {.dtype = type, .bits = spec->bits, .descending = spec->pattern == FALLING};
    for (uint64_t line = 0; line < lines.outer * lines.inner; line++) {
        struct source source = {spec, random, .base = random_bits(random)};
        source.distinct =
            spec->pattern == FEW ? random_between(random, 2, 5) : lines.length / 4 + 2;
        source.byte = (unsigned)random_below(random, vkm_dtype_size(type));
        for (uint64_t i = 0; i < lines.length; i++)
            store_bits(type, keys, i, fit_key(&source, draw_key(&source)));
        struct rank *ranks = spec->pattern == RISING || spec->pattern == FALLING
                                 ? reference_order(&order, keys, 0, 1, lines.length)
                                 : NULL;
        for (uint64_t i = 0; i < lines.length; i++)
            store_bits(type, elements, line_start(lines, line) + i * lines.inner,
                       load_bits(type, keys, ranks ? ranks[i].position : i));
        free(ranks);
    }
    free(keys);
    if (spec->stray != 0) {
        const uint64_t places[] = {0, lines.length - 1, random_below(random, lines.length)};
        store(type, elements, PICK(random, places), spec->stray);
    }
}
