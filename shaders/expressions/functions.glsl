// Logarithms, exponentials, powers and floored division, written once for both f32 and f64.
// singles.glsl and doubles.glsl each define a type and its series, and then include this file.
//
// Vulkan's own functions are too loose, and a driver may or may not fuse fma(). So a product that
// must be exact is made of short factors. Operands are taken apart by their bits, and results are
// put together and returned as bits, so that denormals count even on a device that flushes them.

#define UNIT (WORD(1) << FRACTION)
#define SIGN (WORD(2 * EMAX + 2) << FRACTION)
#define ONE (WORD(EMAX) << FRACTION)
#define INFINITY_BITS (SIGN - UNIT)
#define NAN_BITS (INFINITY_BITS | UNIT >> 1)
#define MAGNITUDE(x) (BITS(x) & ~SIGN)
#define POWER_OF_TWO(n) FROM_BITS(WORD((n) + EMAX) << FRACTION)
// True if x is so near 0 that x^2 is nothing beside it.
#define IS_TINY(x) (MAGNITUDE(x) < ONE - (FRACTION + 2) * UNIT)

// Rounds x to half of its digits, so that the product of two such numbers is exact.
REAL NAMED(shorten)(REAL x) {
    const WORD last_place = WORD(1) << FRACTION / 2 + 1;
    return FROM_BITS(BITS(x) + last_place / 2 & 0 - last_place);
}

// These two stand in for roundEven() and trunc(), which in lavapipe 22 leave an f64 above 2^24 as
// it is. nearest() takes numbers below UNIT / 2.
SIGNED_WORD NAMED(nearest)(REAL x) {
    const REAL shift = REAL(UNIT) * REAL(1.5);
    precise REAL shifted = x + shift;
    return SIGNED_WORD(BITS(shifted) - BITS(shift));
}

REAL NAMED(truncate)(REAL x) {
    int exponent = int(MAGNITUDE(x) >> FRACTION) - EMAX;
    return FROM_BITS(BITS(x) & (exponent < 0 ? SIGN : ~(UNIT - 1 >> clamp(exponent, 0, FRACTION))));
}

// Writes |x| as m * 2^exponent, and returns m, which is at least `least` and below twice that.
REAL NAMED(split)(REAL x, REAL least, out int exponent) {
    bool denormal = MAGNITUDE(x) < UNIT;
    precise REAL raised = FROM_BITS(MAGNITUDE(x) | ONE) - 1;
    WORD offset = (denormal ? BITS(raised) : MAGNITUDE(x)) - BITS(least);
    exponent = int(SIGNED_WORD(offset) >> FRACTION) - (denormal ? EMAX - 1 : 0);
    return FROM_BITS((offset & UNIT - 1) + BITS(least));
}

// Returns x * 2^n, rounded to nearest. x must be positive and normal.
WORD NAMED(scale)(REAL x, int n) {
    int field = int(BITS(x) >> FRACTION) + n;
    WORD fraction = BITS(x) & UNIT - 1;
    // Adding 1 rounds a number below 1 just as a denormal is rounded.
    WORD small_field = WORD(clamp(field, -FRACTION - 2, 0) + EMAX - 1);
    precise REAL steps = FROM_BITS(small_field << FRACTION | fraction) + 1;
    WORD normal = field > 2 * EMAX ? INFINITY_BITS : WORD(field) << FRACTION | fraction;
    return field > 0 ? normal : BITS(steps) - ONE;
}

// Applies log, log2, log10 or log1p.
//
// With the operand as (1 + f) * 2^k and s = f / (2 + f), ln(1 + f) = 2 atanh(s), and 2s = f - sf.
WORD NAMED(log)(const uint operator, WORD x_bits) {
    const bool plus_one = operator == OPERATOR_LOG1P;
    const uint base = operator == OPERATOR_LOG2 ? 2 : operator == OPERATOR_LOG10 ? 10 : 0;
    REAL x = FROM_BITS(x_bits);
    precise REAL operand = plus_one ? x + 1 : x;
    int k;
    precise REAL f = NAMED(split)(operand, REAL(0.70703125), k) - 1;
    if (plus_one)
        f += (x - (operand - 1)) * POWER_OF_TWO(k > FRACTION ? -EMAX : -k);
    precise REAL s = f * NAMED(reciprocal)(2 + f), z = s * s;
    precise REAL natural = f - s * (f - 2 * z * fma(NAMED(atanh_series)(z), z, REAL(1) / 3));
    REAL factor = base == 2 ? NAMED(log2_e) : base == 10 ? NAMED(log10_e) : REAL(1);
    REAL high = base == 2 ? REAL(1) : base == 10 ? NAMED(log10_2).x : NAMED(ln_2).x;
    REAL low = base == 2 ? REAL(0) : base == 10 ? NAMED(log10_2).y : NAMED(ln_2).y;
    precise REAL result = REAL(k) * high + (REAL(k) * low + natural * factor);
    WORD special = MAGNITUDE(operand) == 0          ? SIGN | INFINITY_BITS
                   : BITS(operand) == INFINITY_BITS ? INFINITY_BITS
                                                    : NAN_BITS;
    bool is_ordinary = BITS(operand) - 1 < INFINITY_BITS - 1;
    return plus_one && IS_TINY(x) ? BITS(x) : is_ordinary ? BITS(result) : special;
}

// Writes exp(high + low) as (1 + r + tail) * 2^n, and returns r. `low` must be well below 1.
REAL NAMED(reduce_exp)(REAL high, REAL low, out REAL tail, out int n) {
    precise REAL whole = roundEven((high + low) * NAMED(log2_e));
    precise REAL near = high - whole * NAMED(ln_2).x, rest = low - whole * NAMED(ln_2).y;
    precise REAL r = near + rest, lost = (near - r) + rest;
    precise REAL sum = fma(r, fma(r, NAMED(exp_series)(r), lost), lost);
    tail = sum;
    n = int(whole);
    return r;
}

// Returns exp(x) - 1, or tanh(x), which is e / (e + 2) for e = exp(2x) - 1.
WORD NAMED(expm1_or_tanh)(bool is_tanh, WORD x_bits) {
    REAL x = FROM_BITS(x_bits);
    // The results no longer change beyond these limits.
    const REAL flat_from = REAL(FRACTION), overflow = REAL(EMAX + 1) * REAL(0.6934);
    precise REAL operand = is_tanh ? min(2 * abs(x), flat_from) : clamp(x, -flat_from, overflow);
    REAL tail;
    int n;
    REAL r = NAMED(reduce_exp)(operand, REAL(0), tail, n), half_power = POWER_OF_TWO(n - 1);
    precise REAL e = 2 * (((half_power - REAL(0.5)) + half_power * r) + half_power * tail);
    if (is_tanh) {
        precise REAL inverse = NAMED(reciprocal)(e + 2);
        e = e > 2 ? 1 - 2 * inverse : e * inverse;
    }
    WORD bits = IS_TINY(x) ? BITS(x) : BITS(e) | BITS(x) & SIGN;
    return MAGNITUDE(x) > INFINITY_BITS ? NAN_BITS : bits;
}

// Returns ln |x| as a short number, and sets `low` so that their sum has about 10 bits more than
// the type. The series is that of log(), with s = h + l for a short h.
REAL NAMED(long_log)(REAL x, out REAL low) {
    int k;
    precise REAL f = NAMED(split)(x, REAL(0.70703125), k) - 1, f_high = NAMED(shorten)(f);
    precise REAL inverse = NAMED(reciprocal)(2 + f), h = NAMED(shorten)(f * inverse);
    precise REAL l = (((f - 2 * h) - h * f_high) - h * (f - f_high)) * inverse;
    precise REAL s = h + l, z = s * s, square = h * h, square_high = NAMED(shorten)(square);
    // h^3 is 3 * third + cube_rest, and (s^3 - h^3) / 3 is very nearly l s h.
    precise REAL third = NAMED(shorten)(square * h * (REAL(1) / 3));
    precise REAL cube_rest = (square_high * h - 3 * third) + (square - square_high) * h;
    precise REAL series = s * z * z * NAMED(atanh_series)(z);
    precise REAL small = l + (l * s * h + (cube_rest * (REAL(1) / 3) + series));
    precise REAL octaves = REAL(k) * NAMED(ln_2).x, rest = 2 * small + REAL(k) * NAMED(ln_2).y;
    precise REAL rough = octaves + (2 * (h + third) + rest), high = NAMED(shorten)(rough);
    precise REAL remainder = (((octaves - high) + 2 * h) + 2 * third) + rest;
    low = remainder;
    return high;
}

// Returns x^y, with the special cases of C's pow().
WORD NAMED(pow)(WORD x_bits, WORD y_bits) {
    REAL x = FROM_BITS(x_bits), y = FROM_BITS(y_bits);
    // Beyond these limits, every power but that of 1 overflows or underflows.
    const REAL y_limit = POWER_OF_TWO(FRACTION + 12), limit = REAL(EMAX + FRACTION);
    REAL log_low, log_high = NAMED(long_log)(x, log_low), tail;
    precise REAL bounded = clamp(y, -y_limit, y_limit), y_high = NAMED(shorten)(bounded);
    precise REAL high = y_high * log_high, low = (bounded - y_high) * log_high + bounded * log_low;
    int n;
    low = abs(high) < limit ? low : REAL(0);
    REAL r = NAMED(reduce_exp)(clamp(high, -limit, limit), low, tail, n);
    precise REAL leading = 1 + r, significand = leading + (((1 - leading) + r) + tail);
    WORD size = NAMED(scale)(significand, n);
    if (MAGNITUDE(x) == 0 || MAGNITUDE(x) == INFINITY_BITS)
        size = (MAGNITUDE(x) == 0) == (BITS(y) >= SIGN) ? INFINITY_BITS : WORD(0);
    precise REAL halved = bounded * REAL(0.5);
    bool whole = MAGNITUDE(y) >= ONE && NAMED(truncate)(bounded) == bounded;
    bool odd = whole && NAMED(truncate)(halved) != halved;
    bool undefined = max(MAGNITUDE(x), MAGNITUDE(y)) > INFINITY_BITS ||
                     (!whole && BITS(x) > SIGN && MAGNITUDE(x) != INFINITY_BITS);
    WORD bits = undefined ? NAN_BITS : size | (odd ? BITS(x) & SIGN : WORD(0));
    return MAGNITUDE(y) == 0 || BITS(x) == ONE ? ONE : bits;
}

// The next two functions take floats from 1 up to 2 as whole numbers of last places. They estimate
// a quotient in floats, and find its small remainder exactly in integers that wrap around.
#define PLACES(x) (BITS(x) - ONE + UNIT)

// Returns (a * 2^distance) mod b. The loop turns at most 17 times for f32, and 46 for f64.
REAL NAMED(remainder)(REAL a, REAL b, REAL inverse, int distance) {
    SIGNED_WORD rest = SIGNED_WORD(PLACES(a));
    [[dont_unroll]] do {
        int places = clamp(distance, 0, FRACTION - 5);
        SIGNED_WORD times = NAMED(nearest)(REAL(rest) * inverse * POWER_OF_TWO(places - FRACTION));
        rest = (rest << places) - times * SIGNED_WORD(PLACES(b));
        distance -= places;
    } while (distance > 0);
    return REAL(rest < 0 ? rest + SIGNED_WORD(PLACES(b)) : rest) * POWER_OF_TWO(-FRACTION);
}

// Returns the correctly rounded quotient of any positive, normal a and such a b.
REAL NAMED(rounded_quotient)(REAL a, REAL b, REAL inverse) {
    int exponent;
    REAL dividend = NAMED(split)(a, b, exponent);
    WORD scaled = (BITS(dividend) & UNIT - 1 | UNIT) << FRACTION + int(dividend >= 2);
    SIGNED_WORD divisor = SIGNED_WORD(PLACES(b));
    SIGNED_WORD times = SIGNED_WORD(dividend * inverse * REAL(UNIT));
    SIGNED_WORD rest = SIGNED_WORD(scaled) - times * divisor;
    times += NAMED(nearest)(REAL(rest) * inverse * POWER_OF_TWO(-FRACTION));
    rest = SIGNED_WORD(scaled) - times * divisor;
    times += SIGNED_WORD(2 * rest > divisor) - SIGNED_WORD(2 * rest < -divisor);
    return REAL(times) * POWER_OF_TWO(exponent - FRACTION);
}

// Returns x % y or x // y, with the bits that NumPy gives. It subtracts the exact remainder from x,
// divides by y, and takes the nearest whole number. Both are first scaled so that |y| is near 1.
WORD NAMED(divmod)(bool wants_remainder, WORD x_bits, WORD y_bits) {
    REAL x = FROM_BITS(x_bits), y = FROM_BITS(y_bits);
    int x_exponent, y_exponent;
    REAL a = NAMED(split)(x, REAL(1), x_exponent), b = NAMED(split)(y, REAL(1), y_exponent);
    REAL inverse = NAMED(reciprocal)(b);
    int distance = x_exponent - y_exponent;
    // Past this distance, the smaller number of a sum no longer changes it.
    int near = clamp(distance, -FRACTION - 4, FRACTION + 4);
    precise REAL dividend = a * POWER_OF_TWO(near);
    bool is_less = MAGNITUDE(x) < MAGNITUDE(y), negative = (BITS(x) ^ BITS(y)) >= SIGN;
    REAL rest = NAMED(remainder)(a, b, inverse, distance);
    rest = is_less ? dividend : rest;
    bool exact = rest == 0 || MAGNITUDE(x) == 0, wraps = negative && !exact;
    bool undefined = MAGNITUDE(x) >= INFINITY_BITS || MAGNITUDE(y) > INFINITY_BITS;
    if (wants_remainder) {
        precise REAL wrapped = wraps ? b - rest : rest;
        WORD size = exact ? WORD(0) : NAMED(scale)(wrapped, y_exponent);
        if (is_less && (!wraps || MAGNITUDE(y) == INFINITY_BITS))
            size = wraps ? INFINITY_BITS : MAGNITUDE(x);
        return undefined || MAGNITUDE(y) == 0 ? NAN_BITS : size | BITS(y) & SIGN;
    }
    precise REAL multiple = dividend - rest;
    precise REAL times = is_less ? REAL(0) : NAMED(rounded_quotient)(multiple, b, inverse);
    times += REAL(wraps);
    // A half is rounded down, which for a negative quotient is away from zero.
    precise REAL whole = NAMED(truncate)(times), excess = times - whole;
    whole += REAL(excess > REAL(0.5) || (negative && excess == REAL(0.5)));
    WORD size = whole == 0 ? WORD(0) : NAMED(scale)(whole, max(distance - near, 0));
    if (MAGNITUDE(y) == 0) {
        undefined = MAGNITUDE(x) - 1 >= INFINITY_BITS;
        size = INFINITY_BITS;
    }
    return undefined ? NAN_BITS : size | (negative ? SIGN : WORD(0));
}

#undef NAMED
#undef REAL
#undef WORD
#undef SIGNED_WORD
#undef BITS
#undef FROM_BITS
#undef FRACTION
#undef EMAX
#undef UNIT
#undef SIGN
#undef ONE
#undef INFINITY_BITS
#undef NAN_BITS
#undef MAGNITUDE
#undef POWER_OF_TWO
#undef IS_TINY
#undef PLACES
