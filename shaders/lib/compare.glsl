// Comparing elements of two types by their bits, since a device may flush denormals as it compares
// floats. Integers are compared exactly, and anything else as WORK_TYPE.

JOB_CONSTANT(WORK_TYPE, ID_WORK_TYPE, TYPE_U32);

struct standing {
    bool negative; // of an integer
    bits_t order;
};

standing standing_of(bits_t bits, const uint type) {
    if (is_float(WORK_TYPE))
        return standing(false, float_order(convert(bits, type, WORK_TYPE), WORK_TYPE));
    return standing(is_signed(type) && bits >= top_bit(type), widen_integer(bits, type));
}

bool is_not_a_number(standing element) {
    return is_float(WORK_TYPE) && element.order == all_bits(WORK_TYPE);
}

// NaN comes last, as in a sort.
bool precedes(standing a, standing b) {
    return a.negative != b.negative ? a.negative : a.order < b.order;
}
