// Conversions and f64 arithmetic in integers, for a device that has no f64. A number is passed as
// its bits. Every result is rounded to nearest, ties to even, and denormals are kept.

#define F64_SIGN (1ul << 63)
#define F64_NAN (0xffful << 51)
// An infinity is unpacked as a number that is too large for any type.
#define INFINITE_EXPONENT 8192

// An unpacked number has the value significand * 2^exponent.
struct unpacked {
    bool negative;
    uint64_t significand;
    int exponent;
};

int exponent_bias(const uint type) {
    return int(infinity_bits(type) >> fraction_bits(type) + 1);
}

bool is_nan(uint64_t bits, const uint type) {
    return is_float(type) && (bits & top_bit(type) - 1) > infinity_bits(type);
}

unpacked unpack(uint64_t bits, const uint type) {
    bool negative = (is_float(type) || is_signed(type)) && bits >= top_bit(type);
    if (!is_float(type))
        return unpacked(negative, negative ? 0 - bits & all_bits(type) : bits, 0);
    uint64_t magnitude = bits & top_bit(type) - 1;
    int fraction = int(fraction_bits(type)), field = max(int(magnitude >> fraction), 1);
    int exponent = field - exponent_bias(type) - fraction;
    return unpacked(negative, magnitude - (uint64_t(field - 1) << fraction),
                    magnitude >= infinity_bits(type) ? INFINITE_EXPONENT : exponent);
}

// Shifts right, and sets the lowest bit if any bit was lost, so that rounding can still tell.
uint64_t shift_sticky(uint64_t value, int distance) {
    uint64_t kept = value >> min(distance, 63);
    return kept | uint64_t(kept << min(distance, 63) != value);
}

uint64_t pack_float(unpacked number, const uint type) {
    int fraction = int(fraction_bits(type)), bias = exponent_bias(type);
    int field = max(highest_bit(number.significand) + number.exponent + bias, 1);
    // The result's last place is bit 2 of `quarters`.
    int excess = field - bias - fraction - 2 - number.exponent;
    uint64_t quarters = shift_sticky(number.significand, max(excess, 0)) << clamp(-excess, 0, 63);
    uint64_t rounded = quarters + 1 + (quarters >> 2 & 1) >> 2;
    uint64_t magnitude = (uint64_t(min(field - 1, 2 * bias)) << fraction) + rounded;
    return (number.negative ? top_bit(type) : 0) |
           (number.significand == 0 ? 0 : min(magnitude, infinity_bits(type)));
}

// Converts to an integer type, dropping the fraction and saturating at the type's limits.
uint64_t pack_integer(unpacked number, const uint type) {
    int top = highest_bit(number.significand) + number.exponent;
    uint64_t magnitude = number.significand >> clamp(-number.exponent, 0, 63)
                                                   << clamp(number.exponent, 0, 63);
    uint64_t limit = is_signed(type) ? top_bit(type) - uint(!number.negative)
                                    : (number.negative ? 0 : all_bits(type));
    magnitude = top >= 64 ? limit : min(magnitude, limit);
    return (number.negative ? 0 - magnitude : magnitude) & all_bits(type);
}

uint64_t emulated_convert(uint64_t bits, const uint from, const uint to) {
    if (from == to)
        return bits;
    unpacked number = unpack(bits, from);
    if (is_float(to))
        return is_nan(bits, from) ? infinity_bits(to) | infinity_bits(to) >> 1
                                  : pack_float(number, to);
    if (!is_float(from))
        return widen_integer(bits, from) & all_bits(to);
    return is_nan(bits, from) ? 0 : pack_integer(number, to);
}

uint64_t f64_add(uint64_t a, uint64_t b) {
    bool swapped = (a & ~F64_SIGN) < (b & ~F64_SIGN);
    uint64_t larger = swapped ? b : a;
    unpacked x = unpack(larger, TYPE_F64), y = unpack(swapped ? a : b, TYPE_F64);
    uint64_t term = shift_sticky(y.significand << 9, x.exponent - y.exponent);
    uint64_t sum = (x.significand << 9) + (x.negative == y.negative ? term : 0 - term);
    uint64_t finite =
        pack_float(unpacked(x.negative && (sum != 0 || y.negative), sum, x.exponent - 9), TYPE_F64);
    return x.exponent != INFINITE_EXPONENT ? finite : (a ^ b) == F64_SIGN ? F64_NAN : larger;
}

// Unpacks an f64 so that, unless it is zero, its significand has exactly 53 bits.
unpacked unpack_normalised(uint64_t bits) {
    unpacked number = unpack(bits, TYPE_F64);
    int spare = 52 - highest_bit(number.significand);
    return unpacked(number.negative, number.significand << spare, number.exponent - spare);
}

uint64_t f64_multiply(uint64_t a, uint64_t b) {
    unpacked x = unpack_normalised(a), y = unpack_normalised(b);
    u64vec2 p = unpackUint2x32(x.significand << 10), q = unpackUint2x32(y.significand << 10);
    uint64_t low = p.x * q.x, middle = p.x * q.y + p.y * q.x + (low >> 32);
    uint64_t high = p.y * q.y + (middle >> 32) | uint64_t(uint(low | middle) != 0);
    bool undefined = high == 0 && max(x.exponent, y.exponent) == INFINITE_EXPONENT;
    if (undefined || is_nan(a, TYPE_F64) || is_nan(b, TYPE_F64))
        return F64_NAN;
    return pack_float(unpacked(x.negative != y.negative, high, x.exponent + y.exponent + 44),
                      TYPE_F64);
}

uint64_t f64_divide(uint64_t a, uint64_t b) {
    const int digits = 57;
    unpacked x = unpack_normalised(a), y = unpack_normalised(b);
    uint64_t quotient = 0, rest = x.significand;
    [[dont_unroll]] for (int i = 0; i < digits; i++) {
        bool fits = rest >= y.significand;
        quotient = quotient << 1 | uint64_t(fits);
        rest = rest - (fits ? y.significand : 0) << 1;
    }
    bool undefined = (x.significand | y.significand) == 0 ||
                     min(x.exponent, y.exponent) == INFINITE_EXPONENT;
    if (undefined || is_nan(a, TYPE_F64) || is_nan(b, TYPE_F64))
        return F64_NAN;
    int exponent = y.significand == 0 ? INFINITE_EXPONENT : x.exponent - y.exponent - digits + 1;
    return pack_float(unpacked(x.negative != y.negative, quotient | uint64_t(rest != 0), exponent),
                      TYPE_F64);
}
