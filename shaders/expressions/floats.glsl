// The operators of map that work on a float's bits, in integer arithmetic. They keep denormals, and
// take f64 on any device. Operands and results are the bits of an element of `type`.

uint64_t float_magnitude(uint64_t a, uint type) {
    return a & top_bit(type) - 1;
}

uint64_t float_one(uint type) {
    return infinity_bits(type) >> 1 & infinity_bits(type);
}

bool float_is_nan(uint64_t a, uint type) {
    return float_magnitude(a, type) > infinity_bits(type);
}

// Returns the power of two of a normal float's leading bit.
int float_exponent(uint64_t a, uint type) {
    return int(int64_t(float_magnitude(a, type) - float_one(type)) >> fraction_bits(type));
}

uint64_t float_sign(uint64_t a, uint type) {
    uint64_t unit = float_magnitude(a, type) == 0 ? 0ul : a & top_bit(type) | float_one(type);
    return float_is_nan(a, type) ? a : unit;
}

// A NaN wins, and -0 is less than +0.
uint64_t float_min_or_max(bool greater, uint64_t a, uint64_t b, uint type) {
    // The bits of two floats are in the floats' order, unless either is negative.
    bool a_wins = ((a > b) != ((a | b) >= top_bit(type))) == greater;
    return float_is_nan(a, type) || (a_wins && !float_is_nan(b, type)) ? a : b;
}

// Rounds to a whole number: away from zero, to the nearest with ties to even, or else toward zero.
uint64_t float_round(bool away, bool nearest, uint64_t a, uint type) {
    uint64_t magnitude = float_magnitude(a, type), one = float_one(type);
    uint places = uint(clamp(int(fraction_bits(type)) - float_exponent(a, type), 0, 63));
    uint64_t fraction = (1ul << places) - 1;
    uint64_t nudge = away ? fraction : nearest ? fraction + (a >> places & 1) >> 1 : 0ul;
    uint64_t one_half = one - (1ul << fraction_bits(type));
    bool reaches_one = away ? magnitude != 0 : nearest && magnitude > one_half;
    return magnitude >= one ? a + nudge & ~fraction : a - magnitude | (reaches_one ? one : 0ul);
}

// Extends `root`, which is near the square root of `square`, by `places` bits in a step of Newton's
// method. Their difference is small, so it does not matter that both have wrapped around.
uint64_t refine_root(uint64_t root, uint64_t square, uint places, float slope) {
    float excess = float(int(int64_t(square - root * root) >> places));
    return (root << places) + int64_t(int(roundEven(excess * slope)));
}

// Returns the correctly rounded square root of an f32 or an f64.
uint64_t float_sqrt(uint64_t a, uint type) {
    uint fraction = fraction_bits(type);
    uint64_t magnitude = float_magnitude(a, type), unit = 1ul << fraction;
    // The operand is significand * 2^(exponent - fraction), where the exponent is even.
    uint spare = uint(max(int(fraction) - highest_bit(magnitude), 0));
    int exponent = float_exponent(max(magnitude, unit), type) - int(spare);
    uint64_t significand = (magnitude << spare & unit - 1 | unit) << (exponent & 1);
    // The device's estimate is good to about 21 bits.
    float leading = float(uint(significand >> fraction - 23)) / (1 << 23);
    float inverse = inversesqrt(leading);
    uint64_t square = significand << fraction, root;
    if (type == TYPE_F64) {
        root = refine_root(uint(leading * inverse * (1 << 26)), significand, 13, inverse / 2);
        root = refine_root(root, significand << 26, 13, inverse / (1 << 14));
    } else {
        root = refine_root(uint(leading * inverse * (1 << 23)), square, 0, inverse / (1 << 24));
    }
    // The root is now the nearest whole number, or next to it.
    int64_t excess = int64_t(square - root * root);
    root += int64_t(int(excess > int64_t(root)) - int(excess <= -int64_t(root)));
    uint64_t positive = float_one(type) + (int64_t(exponent >> 1) << fraction) + (root - unit);
    if (magnitude == 0 || a == infinity_bits(type))
        return a;
    return a < infinity_bits(type) ? positive : quiet_nan_bits(type);
}
