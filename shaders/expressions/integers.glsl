// The operators of map on integers. An operand is the bits of an element of `type`, with zeroes
// above them, and so is each result.

bool integer_is_negative(uint64_t a, uint type) {
    return is_signed(type) && a >= top_bit(type);
}

uint64_t integer_negate_if(bool negate, uint64_t a, uint type) {
    return (negate ? 0 - a : a) & all_bits(type);
}

uint64_t integer_abs(uint64_t a, uint type) {
    return integer_negate_if(integer_is_negative(a, type), a, type);
}

uint64_t integer_sign(uint64_t a, uint type) {
    return integer_negate_if(integer_is_negative(a, type), uint64_t(a != 0), type);
}

uint64_t integer_min_or_max(bool greater, uint64_t a, uint64_t b, uint type) {
    uint64_t flip = is_signed(type) ? top_bit(type) : 0ul;
    return ((a ^ flip) > (b ^ flip)) == greater ? a : b;
}

// A distance that is negative, or at least the type's width, shifts every bit out.
uint64_t integer_shift(bool left, uint64_t a, uint64_t distance, uint type) {
    uint64_t fill = !left && integer_is_negative(a, type) ? all_bits(type) : 0ul;
    uint places = uint(distance) & 63u;
    uint64_t shifted = left ? a << places & all_bits(type) : (a ^ fill) >> places ^ fill;
    return distance < 8 * size_of(type) ? shifted : fill;
}

// Returns the quotient rounded down, or the remainder, which has b's sign. Both are 0 if b is.
uint64_t integer_divmod(bool wants_remainder, uint64_t a, uint64_t b, uint type) {
    bool negative = integer_is_negative(a, type) != integer_is_negative(b, type);
    uint64_t dividend = b == 0 ? 0ul : integer_abs(a, type);
    uint64_t divisor = b == 0 ? 1ul : integer_abs(b, type);
    uint64_t whole = quotient(dividend, divisor), rest = dividend - whole * divisor;
    bool rounds_away = negative && rest != 0;
    if (wants_remainder)
        return integer_negate_if(integer_is_negative(b, type), rounds_away ? divisor - rest : rest,
                                 type);
    return integer_negate_if(negative, whole + uint64_t(rounds_away), type);
}

// The loop turns once for each bit of the exponent.
uint64_t integer_pow(uint64_t a, uint64_t b, uint type) {
    // Only 1 and -1 have a negative power that is not cut to 0, and its parity decides it.
    bool inverts = integer_is_negative(b, type);
    uint64_t power = uint64_t(!inverts || integer_abs(a, type) == 1);
    [[dont_unroll]] for (b = inverts ? b & 1 : b; b != 0; b >>= 1) {
        power *= (b & 1) != 0 ? a : 1ul;
        a *= a;
    }
    return power & all_bits(type);
}
