// The tables in which a scatter gathers its updates. They have a slot for each element of x that an
// index can name, and start as zeroes. Only 32-bit atomic maxima and additions change them, so the
// order of the updates cannot affect the result.
//
// A slot has one or two maxima, or a record of sums, or both:
//
//   assign        The maximum is one more than the number of the last update.
//   min, max      The maxima are the words of the best value's rank, the most significant first.
//   integer add   The record has one column.
//   float add     The maximum is the greatest exponent field. That scales each value to a
//                 fixed-point number, and a column adds up each limb of LIMB_BITS bits.
//
// A column's total is its word as a signed number, plus 2^32 times its word among the carries.
// Limbs are narrower than words, so carries are rare. A further column may count the updates.

// Values are converted to TERM_TYPE, and the result has OUT_TYPE.
PLAN_CONSTANT(TERM_TYPE, ID_WORK_TYPE, TYPE_U32);
PLAN_CONSTANT(FOLD, ID_FOLD, FOLD_ASSIGNING);
PLAN_CONSTANT(LIMBS, ID_LIMBS, 0);
PLAN_CONSTANT(COUNTING, ID_COUNTING, 0);
#define MAX_COLUMNS 4
DERIVED uint COLUMNS = LIMBS + COUNTING;
// A record is padded to a power of two, so that it lies within one sector of memory.
DERIVED uint RECORD = COLUMNS + uint(COLUMNS == 3);
const uint LIMB_MASK = (1u << LIMB_BITS) - 1;

uint64_t maxima_table, sums_table, carries_table;
uint slot_count;

void find_tables() {
    maxima_table = args.address[ARG_TABLES];
    sums_table = maxima_table + args.SUMS_OFFSET;
    carries_table = maxima_table + args.CARRIES_OFFSET;
    slot_count = args.SLOT_COUNT;
}

uint64_t maximum_address(uint slot, uint which) {
    return maxima_table + 4ul * slot_count * which + 4ul * slot;
}

uint64_t sum_address(uint slot, uint column) {
    return sums_table + 4ul * RECORD * slot + 4 * column;
}

uint64_t carry_address(uint slot, uint column) {
    return carries_table + 4ul * LIMBS * slot + 4 * column;
}

// A count, and a sum of integers of up to 32 bits, need no carries.
bool has_carries(uint column) {
    return column < LIMBS && (is_float(TERM_TYPE) || size_of(TERM_TYPE) == 8);
}

// Ranks a value for min or max: the better one has the higher rank, and NaN has the highest.
uint64_t rank_of(uint64_t bits) {
    uint64_t sign = top_bit(TERM_TYPE), all = all_bits(TERM_TYPE), order = bits;
    if (is_float(TERM_TYPE))
        order ^= bits >= sign ? all : sign;
    else if (is_signed(TERM_TYPE))
        order ^= sign;
    return is_nan(bits, TERM_TYPE) ? all : FOLD == FOLD_LEAST ? order ^ all : order;
}

// The exponent field of infinities and NaN. In a slot with this scale, the first column counts the
// values that are +inf or NaN, and the second those that are -inf or NaN.
uint infinite_scale() {
    return uint(infinity_bits(TERM_TYPE) >> fraction_bits(TERM_TYPE));
}
