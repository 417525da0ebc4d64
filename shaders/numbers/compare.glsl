// Compares elements of two types by their bits, since a device may flush denormals as it compares
// floats. Two integers are compared exactly, and any other pair after conversion to WORK_TYPE.

PLAN_CONSTANT(WORK_TYPE, ID_WORK_TYPE, TYPE_U32);

struct comparable {
    bool negative; // true only for a negative integer
    bits_t order;
};

comparable comparable_of(bits_t bits, const uint type) {
    if (is_float(WORK_TYPE))
        return comparable(false, float_order(convert(bits, type, WORK_TYPE), WORK_TYPE));
    return comparable(is_signed(type) && bits >= top_bit(type), widen_integer(bits, type));
}

// True if a sorts before b. NaN comes last.
bool precedes(comparable a, comparable b) {
    return a.negative != b.negative ? a.negative : a.order < b.order;
}
