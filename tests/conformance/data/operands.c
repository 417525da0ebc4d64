#include "tests/conformance/data/operands.h"

#include <math.h>

/* Each of 16 special values comes with both signs. */
enum { SPECIALS = 32, SPECIAL_PAIRS = SPECIALS * SPECIALS };

static uint64_t nearest_bits(vkm_dtype type, real value) {
    return encode(type, convert(value, VKM_F64, type));
}

static uint64_t special_float(vkm_dtype type, uint64_t index) {
    uint64_t infinity = infinity_bits(type), normal = sign_bit(type) - infinity;
    const uint64_t ends[] = {0, 1, 3, normal - 1, normal, infinity - 1, infinity, infinity + 1};
    /* The last two are the greatest odd number, and the greatest that is not whole. */
    const real values[] = {0.5, 1, 2, 2.5, 3, 10, 2.0L * normal - 1, normal - 0.5L};
    return index < COUNT(ends) ? ends[index] : nearest_bits(type, values[index - COUNT(ends)]);
}

static uint64_t special(vkm_dtype type, uint64_t index) {
    uint64_t sign = sign_bit(type), width = type_bits(type);
    const uint64_t integers[SPECIALS / 2] = {
        0,         1,  2,   3,        7,        10,   width - 1,         width,
        width + 1, 64, 256, sign / 2, sign - 1, sign, UINT64_C(1) << 32, (UINT64_C(1) << 32) + 1};
    if (is_float(type))
        return special_float(type, index / 2) | (index % 2 ? sign : 0);
    return index % 2 ? -integers[index / 2] : integers[index / 2];
}

/* Returns the power of two at which a float type overflows. */
static int overflow_exponent(vkm_dtype type) {
    return (int)(infinity_bits(type) >> fraction_bits(type)) / 2 + 1;
}

static uint64_t any_float(vkm_dtype type, struct random *random) {
    real fraction = random_signed(random);
    int digits = (int)random_below(random, (uint64_t)fraction_bits(type) + 4);
    const real values[] = {4 * fraction,
                           ldexpl(fraction, digits),
                           ldexpl(fraction, -digits),
                           1 + ldexpl(fraction, -digits),
                           -1 + ldexpl(fraction, -digits),
                           1 + fraction / 2,
                           rintl(40 * fraction) / 2,
                           ldexpl(1, (int)(fraction * overflow_exponent(type))),
                           powl(10, digits >> 1),
                           0.7 * fraction * overflow_exponent(type)};
    if (one_in(random, 5))
        return random_bits(random);
    /* A square, or its neighbour, has a root that is near a rounding's boundary. */
    if (one_in(random, 10)) {
        real root = convert(fraction, VKM_F64, type);
        root += ldexpl(1, ilogbl(fabsl(root) + DBL_MIN) - fraction_bits(type) - 1);
        return nearest_bits(type, root * root) + random_below(random, 2);
    }
    return nearest_bits(type, PICK(random, values));
}

static uint64_t any_operand(vkm_dtype type, struct random *random) {
    if (is_float(type))
        return any_float(type, random);
    uint64_t magnitude = random_bits(random) & low_bits(type_bits(type));
    magnitude >>= random_below(random, type_bits(type));
    return one_in(random, 2) ? magnitude : -magnitude;
}

void *operands_first(const struct spec *spec, struct random *random) {
    vkm_dtype type = spec->op.dtype;
    uint64_t count = shape_count(&spec->op.shape);
    uint64_t specials = spec->op.second.dtype ? SPECIAL_PAIRS : SPECIALS;
    void *a = allocate(count, type_size(type));
    for (uint64_t i = 0; i < count; i++)
        store_bits(type, a, i,
                   i < specials ? special(type, i % SPECIALS) : any_operand(type, random));
    return a;
}

/* Returns an exponent that takes `a` anywhere in the type's range, or a divisor whose quotient has
 * about as many digits as the type, or fewer. */
static real related_float(enum map map, vkm_dtype type, real a, struct random *random) {
    real fraction = random_signed(random);
    if (map == POW)
        return one_in(random, 2) ? rintl(12 * fraction)
                                 : 1.2 * fraction * overflow_exponent(type) / log2l(fabsl(a));
    real times = ldexpl(fraction, (int)random_below(random, (uint64_t)fraction_bits(type) + 8));
    return a / (one_in(random, 2) ? rintl(times) : times);
}

void *operands_second(const struct spec *spec, const void *a, struct random *random) {
    vkm_dtype type = spec->op.second.dtype;
    uint64_t count = shape_count(&spec->op.shape);
    void *b = allocate(count, type_size(type));
    for (uint64_t i = 0; i < count; i++) {
        real first = load(spec->op.dtype, a, i);
        uint64_t bits = i < SPECIAL_PAIRS   ? special(type, i / SPECIALS)
                        : one_in(random, 2) ? any_operand(type, random)
                        : is_float(type)
                            ? nearest_bits(type, related_float(spec->op.map, type, first, random))
                            : random_below(random, type_bits(type) + 2);
        store_bits(type, b, i, bits);
    }
    return b;
}
