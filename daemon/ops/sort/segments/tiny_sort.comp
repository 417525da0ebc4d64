// Sorts the tiny segments in registers, and flags the slices in which a short segment ends.
//
// A subgroup takes as many segments as it has invocations. It gives each in turn to a team that is
// as large as the longest needs. A key's rank is the number of its team's keys that come before it.
// Accumulators: u32 u64
#include "shaders/lib/kernel.glsl"
#include "shaders/radix/keys.glsl"
#include "shaders/lib/ballot.glsl"
#include "shaders/radix/payload.glsl"
#include "daemon/ops/sort/segments/table.glsl"

uint own_start, own_length; // the segment that this thread looked up
uint longest, team_log;

void find_segments() {
    uint count = uint(args.SEGMENT_COUNT);
    uint segment = min(group_index() * THREADS + thread_index(), count);
    own_start = offset_of(segment);
    own_length = offset_of(min(segment + 1, count)) - own_start;
    if (own_length > TINY && own_length <= args.SLICE_LENGTH)
        has_short((own_start + own_length + segment) / uint(args.SLICE_LENGTH)).value = 1;
    longest = own_length = own_length > TINY ? 0 : own_length;
    EACH_DISTANCE(SUBGROUP, longest = max(longest, subgroupShuffleXor(longest, distance)))
    longest = subgroupBroadcastFirst(longest); // This shows the compiler that it is uniform.
    team_log = findMSB(max(longest, ITEMS) - 1) + 1;
}

bits_t order_in(bits_t order, uint invocation) {
    if (size_of(IN_TYPE) < 8)
        return subgroupShuffle(uint(order), invocation);
    return bits_t(packUint2x32(subgroupShuffle(unpackUint2x32(uint64_t(order)), invocation)));
}

BITS_ARRAY(order_low, order_high, order_of, set_order)

// Each team sorts ITEMS segments, from `first_turn` on. A key that does not exist sorts last.
void sort_turns(uint first_turn, bool has_keys) {
    uint invocation = gl_SubgroupInvocationID, index = invocation & (1u << team_log) - 1;
    uint64_t keys = args.address[ARG_IN], values = args.address[ARG_PAYLOAD_IN];
    uint starts[ITEMS], ranks[ITEMS];
    bool exists[ITEMS];
    uvec2 payload[ITEMS];
    UNROLLED(item, ITEMS) {
        uint owner = (first_turn + item) * SUBGROUP + invocation >> team_log;
        starts[item] = subgroupShuffle(own_start, owner);
        exists[item] = index < subgroupShuffle(own_length, owner);
        uint position = starts[item] + index;
        set_key(item,
                exists[item] ? load_element(element_at(keys, IN_TYPE, position), IN_TYPE) : 0);
        payload[item] = HAS_PAYLOAD && exists[item]
                            ? load_payload(element_at(values, PAYLOAD_TYPE, position), index)
                            : uvec2(0);
    }
    bits_t flip = bits_t(args.KEY_FLIP), compared = compared_bits();
    UNROLLED(item, ITEMS) {
        set_order(item,
                  exists[item] ? (unflipped_order(key_of(item)) ^ flip) & compared : ~bits_t(0));
        ranks[item] = starts[item];
    }
    for (uint other = 0; other < longest; other++) {
        UNROLLED(item, ITEMS) {
            bits_t own = order_of(item), order = order_in(own, invocation - index + other);
            ranks[item] += uint(other < index ? order <= own : order < own);
        }
    }
    if (PAYLOAD_TYPE != TYPE_NONE) // The result may replace the values.
        sync_subgroup();
    keys = args.address[ARG_OUT];
    values = args.address[ARG_PAYLOAD_OUT];
    UNROLLED(item, ITEMS) {
        if (exists[item] && has_keys)
            store_element(element_at(keys, IN_TYPE, ranks[item]), IN_TYPE, key_of(item));
        if (exists[item] && HAS_PAYLOAD)
            store_payload(element_at(values, OUT_TYPE, ranks[item]), payload[item]);
    }
}

void main() {
    if (group_is_idle())
        return;
    bool has_keys = has_array(ARG_OUT);
    find_segments();
    for (uint turn = 0; longest != 0 && turn < 1u << team_log; turn += ITEMS)
        sort_turns(turn, has_keys);
}
