// Ends a scatter: each thread combines one slot of the tables with its element of x, and writes the
// result. All arithmetic is in integers, so it keeps denormals and needs no f64.
// Accumulators: u64
#define ACC_EMULATED
#include "shaders/lib/kernel.glsl"
#include "daemon/ops/scatter/updates.glsl"
#include "daemon/ops/scatter/tables.glsl"

// Sums are normalised to this highest bit, which leaves room for one addition.
#define TOP_PLACE 61

// Reads a word of a table that the plan may lack.
uint word_if(bool exists, uint64_t address) {
    uint word = Bytes4(address_if(exists, address)).value;
    return word * uint(exists);
}

int64_t column_total(uint slot, uint column) {
    return int64_t(int(word_if(column < LIMBS, sum_address(slot, column)))) +
           (int64_t(word_if(has_carries(column), carry_address(slot, column))) << 32);
}

// Joins the limbs' totals. The result keeps the leading bits, and a sticky one for the rest.
unpacked join_limbs(i64vec3 totals, uint scale) {
    const int low_bits = 2 * LIMB_BITS;
    const int64_t low_mask = (1l << low_bits) - 1;
    int64_t low = totals.x + ((totals.y & int64_t(LIMB_MASK)) << LIMB_BITS);
    int64_t high = totals.z + (totals.y >> LIMB_BITS) + (low >> low_bits);
    low &= low_mask;
    bool negative = high < 0;
    if (negative) {
        high = -high - int64_t(low != 0);
        low = -low & low_mask;
    }
    int kept = min(low_bits, TOP_PLACE - highest_bit(uint64_t(high)));
    int last_place = int(scale) - exponent_bias(TERM_TYPE) + 1 - LIMB_BITS * int(LIMBS);
    return unpacked(negative, uint64_t(high) << kept | shift_sticky(uint64_t(low), low_bits - kept),
                    last_place + low_bits - kept);
}

// A zero gets the least exponent of all.
unpacked normalised(unpacked number) {
    int spare = TOP_PLACE - highest_bit(number.significand);
    return unpacked(number.negative, number.significand << spare,
                    number.significand == 0 ? -INFINITE_EXPONENT : number.exponent - spare);
}

unpacked sum_of(unpacked a, unpacked b) {
    int exponent = max(a.exponent, b.exponent);
    int64_t x = int64_t(shift_sticky(a.significand, exponent - a.exponent));
    int64_t y = int64_t(shift_sticky(b.significand, exponent - b.exponent));
    int64_t sum = (a.negative ? -x : x) + (b.negative ? -y : y);
    return unpacked(sum < 0, uint64_t(sum < 0 ? -sum : sum), exponent);
}

uint64_t float_sum(uint64_t x, i64vec3 totals, uint scale) {
    uint64_t infinity = infinity_bits(OUT_TYPE), sign = top_bit(OUT_TYPE);
    bool special = scale == infinite_scale();
    bool rises = x == infinity || special && totals.x != 0;
    bool falls = x == (sign | infinity) || special && totals.y != 0;
    if (is_nan(x, OUT_TYPE) || rises && falls)
        return quiet_nan_bits(OUT_TYPE);
    if (rises || falls)
        return falls ? sign | infinity : infinity;
    return pack_float(
        sum_of(normalised(unpack(x, OUT_TYPE)), normalised(join_limbs(totals, scale))), OUT_TYPE);
}

// This is the inverse of rank_of().
uint64_t value_at_rank(uint64_t rank) {
    uint64_t sign = top_bit(TERM_TYPE), all = all_bits(TERM_TYPE);
    uint64_t order = FOLD == FOLD_LEAST ? rank ^ all : rank;
    if (!is_float(TERM_TYPE))
        return is_signed(TERM_TYPE) ? order ^ sign : order;
    return rank == all ? quiet_nan_bits(TERM_TYPE) : order ^ (order >= sign ? sign : all);
}

uint64_t result_of(uint slot, uint64_t x) {
    uint first = word_if(FOLD != FOLD_ADDING || is_float(TERM_TYPE), maximum_address(slot, 0));
    if (FOLD == FOLD_ASSIGNING) {
        uint64_t value = load_value(offsets_of(max(first, 1) - 1));
        return first == 0 ? x : convert(value, VALUE_TYPE, OUT_TYPE);
    }
    if (FOLD == FOLD_ADDING) {
        i64vec3 totals =
            i64vec3(column_total(slot, 0), column_total(slot, 1), column_total(slot, 2));
        if (!is_float(TERM_TYPE))
            return x + uint64_t(totals.x);
        return first == 0 ? x : float_sum(x, totals, first);
    }
    bool wide = size_of(TERM_TYPE) == 8;
    uint second = word_if(wide, maximum_address(slot, 1));
    uint64_t rank = wide ? packUint2x32(uvec2(second, first)) : uint64_t(first);
    return rank > rank_of(x) ? value_at_rank(rank) : x;
}

uint64_t target_of(uint slot) {
    uint64_t offset = uint64_t(slot) * size_of(IN_TYPE) * uint(IN_TYPE != TYPE_NONE);
    uint64_t listed = load_element(args.address[ARG_TARGETS] + offset, IN_TYPE);
    return IN_TYPE != TYPE_NONE ? listed : uint64_t(slot);
}

void main() {
    if (group_is_idle())
        return;
    find_updates();
    find_tables();
    uint own = group_index() * THREADS + thread_index(), slot = min(own, slot_count - 1);
    uint64_t target = target_of(slot);
    // Of the slots that list one target, only the first is in use.
    bool in_use = own == slot && (slot == 0 || target != target_of(max(slot, 1) - 1));
    uint count = word_if(COUNTING != 0, sum_address(slot, LIMBS));
    if (has_array(ARG_OUT)) {
        uint64_t offset = target * size_of(OUT_TYPE);
        uint64_t from = address_if(has_array(ARG_IN), args.address[ARG_IN] + offset);
        uint64_t result = result_of(slot, load_element(from, OUT_TYPE));
        if (in_use)
            store_element(args.address[ARG_OUT] + offset, OUT_TYPE, result);
    }
    if (in_use && COUNTING != 0)
        Bytes8(args.address[ARG_COUNTS_OUT] + 8 * target).value = uint64_t(count);
}
