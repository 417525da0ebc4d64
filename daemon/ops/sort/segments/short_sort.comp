// Sorts the short segments in shared memory. All that end in one slice fit a tile together, and a
// workgroup takes args.rounds slices.
//
// It is a merge sort in which each key stays with its thread, and finds its rank in the run beside
// its own by a binary search. So the time follows the longest segment. Each key is read once.
// Accumulators: u32 u64
#include "shaders/lib/kernel.glsl"
#include "shaders/radix/keys.glsl"
#include "shaders/radix/payload.glsl"
#include "daemon/ops/sort/segments/table.glsl"

#ifdef ACC_WIDE
shared uint exchange_low[TILE], exchange_high[TILE];
#else
shared uint exchange_low[TILE], exchange_high[1];
#endif
// `heads` has a bit for each position at which a segment starts, and one for the end of the last.
const uint HEAD_WORDS = TILE / 32 + 1;
shared uint heads[HEAD_WORDS];
shared uint rank_bits; // the bits that any key's rank in its segment can have

uint first, filled;
uint starts[ITEMS], lengths[ITEMS], ranks[ITEMS]; // A key that is not to be sorted has length 0.
BITS_ARRAY(order_low, order_high, order_of, set_order)

void mark_heads(uint first_segment, uint last_head) {
    for (uint word = thread_index(); word < HEAD_WORDS; word += THREADS)
        heads[word] = 0;
    if (thread_index() == 0)
        rank_bits = 0;
    barrier();
    uint bits = 0;
    for (uint segment = first_segment + thread_index(); segment <= last_head; segment += THREADS) {
        uint start = offset_of(segment), end = offset_of(min(segment + 1, last_head));
        atomicOr(heads[(start - first) / 32], 1u << (start - first) % 32);
        bits |= max(end - start, 1) - 1;
    }
    EACH_DISTANCE(SUBGROUP, bits |= subgroupShuffleXor(bits, distance))
    if (gl_SubgroupInvocationID == 0)
        atomicOr(rank_bits, bits);
    barrier();
}

void find_segment(uint item) {
    uint position = min(item_position(item), filled - 1), up_to = ~0u >> 31 - position % 32;
    uint back = position / 32, on = back, before = heads[back] & up_to, after = heads[on] & ~up_to;
    while (before == 0)
        before = heads[--back];
    while (after == 0)
        after = heads[++on];
    starts[item] = back * 32 + findMSB(before);
    uint length = on * 32 + findLSB(after) - starts[item];
    lengths[item] = item_exists(item, filled) && length > TINY ? length : 0;
    ranks[item] = position - starts[item];
}

void share_orders() {
    UNROLLED(item, ITEMS) {
        if (lengths[item] == 0)
            continue;
        exchange_low[starts[item] + ranks[item]] = order_low[item];
        if (size_of(IN_TYPE) == 8)
            exchange_high[starts[item] + ranks[item]] = order_high[item];
    }
}

bits_t shared_order(uint position) {
    return bits_t(packUint2x32(
        uvec2(exchange_low[position], size_of(IN_TYPE) == 8 ? exchange_high[position] : 0)));
}

// Merges pairs of sorted runs of this width. Keys of the second run go after the first's equals.
void merge_runs(uint width) {
    uint passed[ITEMS], ends[ITEMS];
    UNROLLED(item, ITEMS) {
        uint other = ranks[item] & ~(width - 1) ^ width;
        passed[item] = starts[item] + other;
        ends[item] = starts[item] + min(other + width, lengths[item]);
    }
    for (uint step = width; step > 0; step /= 2) {
        UNROLLED(item, ITEMS) {
            uint next = passed[item] + step;
            bits_t other = shared_order(min(next, TILE) - 1), own = order_of(item);
            bool passes = (ranks[item] & width) != 0 ? other <= own : other < own;
            passed[item] = passes && next <= ends[item] ? next : passed[item];
        }
    }
    UNROLLED(item, ITEMS) {
        uint other = ranks[item] & ~(width - 1) ^ width;
        ranks[item] = (ranks[item] & ~width) + passed[item] - starts[item] - other;
    }
}

// Moves one word of every item to its rank.
void reorder(inout uint words[ITEMS]) {
    barrier();
    UNROLLED(item, ITEMS) {
        if (lengths[item] != 0)
            exchange_low[starts[item] + ranks[item]] = words[item];
    }
    barrier();
    UNROLLED(item, ITEMS) words[item] = exchange_low[item_position(item)];
}

void move_keys() {
    reorder(key_low);
    if (size_of(IN_TYPE) == 8)
        reorder(key_high);
    uint64_t to = items_from(ARG_OUT, IN_TYPE, first);
    UNROLLED(item, ITEMS) {
        if (lengths[item] != 0)
            store_element(item_at(to, IN_TYPE, item), IN_TYPE, key_of(item));
    }
}

void move_payload() {
    uint64_t from = items_from(ARG_PAYLOAD_IN, PAYLOAD_TYPE, first);
    uint low[ITEMS], high[ITEMS];
    UNROLLED(item, ITEMS) {
        uvec2 words = uvec2(0);
        if (lengths[item] != 0)
            words =
                load_payload(item_at(from, PAYLOAD_TYPE, item), item_position(item) - starts[item]);
        low[item] = words.x;
        high[item] = words.y;
    }
    reorder(low);
    if (size_of(PAYLOAD_TYPE) == 8)
        reorder(high);
    uint64_t to = items_from(ARG_PAYLOAD_OUT, OUT_TYPE, first);
    UNROLLED(item, ITEMS) {
        if (lengths[item] != 0)
            store_payload(item_at(to, OUT_TYPE, item), uvec2(low[item], high[item]));
    }
}

void sort_slice(uint slice) {
    uint segment = ends_before(slice).value, last_head = ends_before(slice + 1).value;
    uint second = offset_of(segment + 1), end = offset_of(last_head);
    first = offset_of(segment);
    if (second - first > args.SLICE_LENGTH) {
        first = second;
        segment++;
    }
    filled = end - first;
    load_keys(first, filled);
    mark_heads(segment, last_head);

    bool has_keys = gl_SubgroupID * ITEMS * SUBGROUP < filled;
    bits_t flip = bits_t(args.KEY_FLIP), compared = compared_bits();
    UNROLLED(item, ITEMS) lengths[item] = 0;
    if (has_keys) {
        UNROLLED(item, ITEMS) {
            find_segment(item);
            set_order(item, (unflipped_order(key_of(item)) ^ flip) & compared);
        }
    }
    for (uint width = 1; width <= rank_bits; width *= 2) {
        if (has_keys)
            share_orders();
        barrier();
        if (has_keys)
            merge_runs(width);
        barrier();
    }
    if (has_array(ARG_OUT))
        move_keys();
    if (HAS_PAYLOAD)
        move_payload();
}

void main() {
    if (group_is_idle())
        return;
    uint first_slice = group_index() * args.rounds;
    for (uint slice = first_slice; slice < min(first_slice + args.rounds, args.SLICE_COUNT);
         slice++) {
        if (has_short(slice).value != 0)
            sort_slice(slice);
    }
}
