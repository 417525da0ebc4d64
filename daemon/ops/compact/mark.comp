// The first kernel of a stream compaction. Each thread tests its items of a tile and writes a bit
// for each one to keep. Each subgroup then sums its marks, for a scan to turn into offsets.
// Accumulators: u32 u64
// Fused: u64
#include "shaders/lib/kernel.glsl"
#include "shaders/radix/keys.glsl"
#include "daemon/ops/compact/marks.glsl"

PLAN_CONSTANT(MODE, ID_MODE, MARK_NOT_ZERO);

// Marks each key that differs from the one before it, and the position after the last key.
uint mark_runs(uint held) {
    UNROLLED(item, ITEMS) set_key(item, unflipped_order(key_of(item)));
    uint start = gl_SubgroupID * ITEMS * SUBGROUP;
    bool follows = tile_first() + start > 0 && start < held;
    uint64_t address = address_if(follows, array_from(ARG_IN, IN_TYPE, tile_first() + start - 1));
    bits_t before = unflipped_order(load_element(address, IN_TYPE));
    uvec2 earlier = unpackUint2x32(follows ? uint64_t(before) : 0);
    uint marks = uint(!follows && gl_SubgroupInvocationID == 0);
    UNROLLED(item, ITEMS) {
        bool differs = word_before(key_low[item], earlier.x) != key_low[item];
        if (size_of(IN_TYPE) == 8)
            differs = word_before(key_high[item], earlier.y) != key_high[item] || differs;
        earlier = uvec2(key_low[item], key_high[item]);
        marks |= uint(differs || !item_exists(item, held)) << item;
    }
    return marks;
}

uint mark_not_zero() {
    uint marks = 0;
    UNROLLED(item, ITEMS) marks |= uint(!is_zero(key_of(item), IN_TYPE)) << item;
    return marks;
}

void main() {
    if (group_is_idle())
        return;
    uint held = uint(min(args.INPUT_LENGTH - tile_first(), uint64_t(TILE)));
#ifdef FUSED
    compute_keys(~0u);
    uint marks = mark_not_zero();
#else
    load_keys(tile_first(), held);
    uint marks = MODE == MARK_RUNS ? mark_runs(held) : mark_not_zero();
#endif
    uint own = (max(int(tile_filled() - item_position(0)), 0) + SUBGROUP - 1) / SUBGROUP;
    marks &= own >= 32 ? ~0u : (1u << own) - 1;
    own_marks().value = marks;
    uint count = bitCount(marks);
    EACH_DISTANCE(SUBGROUP, count += subgroupShuffleXor(count, distance))
    if (gl_SubgroupInvocationID == 0)
        store_element(count_address(), COUNT_TYPE, count);
}
