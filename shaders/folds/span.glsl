// Joins one block of a scan, such as a subgroup's or a tile's, to the rest of its line.
//
// A running sum of floats keeps its order: it never falls at an element that is not negative, and
// never rises at one that is not positive. Rounding is monotone, so that holds if each block starts
// from the very value that ends the block before. Sums added in different orders differ in their
// last bits, so add_prefix() makes a block end on the value that the next starts from.

#if defined(ACC_FLOAT) && !defined(ACC_SCALED)
#define MONOTONIC_SUM

// The comparisons are false for NaN, which greater() and lesser() are never given.
#ifdef ACC_EMULATED
bool is_less(acc_t a, acc_t b) {
    return !is_nan(b, TYPE_F64) && float_order(a, TYPE_F64) < float_order(b, TYPE_F64);
}

bool is_at_most(acc_t a, acc_t b) {
    return !is_nan(b, TYPE_F64) && float_order(a, TYPE_F64) <= float_order(b, TYPE_F64);
}
#else
#define is_less(a, b) ((a) < (b))
#define is_at_most(a, b) ((a) <= (b))
#endif

#ifdef ACC_F32
#define greater(a, b) max(a, b)
#define lesser(a, b) min(a, b)
#else
#define greater(a, b) mix(a, b, is_less(a, b))
#define lesser(a, b) mix(a, b, is_less(b, a))
#endif
#endif

// A block's own total, and the running folds before and after the block. Only sums of floats use
// `total` and `after`. For them, `total` has the bits of the last value of the block's own scan,
// and the step from `before` to `after` never goes against its sign.
struct span {
    acc_t before, total, after;
};

#ifdef MONOTONIC_SUM
// These two say if adding the block's total to `before` gives less than `after`, or more.
bool undershoots(span block) {
    return is_less(combine(OP_SUM, block.before, block.total), block.after);
}

bool overshoots(span block) {
    return is_less(block.after, combine(OP_SUM, block.before, block.total));
}

// These are add_prefix() for those two cases, for a caller that chooses once for many values.
acc_t add_prefix_raised(span block, acc_t own) {
    acc_t sum = combine(OP_SUM, block.before, own);
    return mix(sum, greater(sum, block.after), is_at_most(block.total, own));
}

acc_t add_prefix_lowered(span block, acc_t own) {
    acc_t sum = combine(OP_SUM, block.before, own);
    return mix(sum, lesser(sum, block.after), is_at_most(own, block.total));
}
#endif

// Turns a value of a block's own scan into a value of the line's. For sums of floats this function
// never falls as `own` rises, and it takes 0 to `before` and `total` to `after`. It differs from
// `before + own` only where `own` is within rounding error of `total`.
acc_t add_prefix(uint op, span block, acc_t own) {
    acc_t value = combine(op, block.before, own);
#ifdef MONOTONIC_SUM
    value = mix(value, add_prefix_raised(block, own), undershoots(block));
    value = mix(value, add_prefix_lowered(block, own), overshoots(block));
#endif
    return value;
}
