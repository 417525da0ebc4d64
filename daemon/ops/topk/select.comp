// Keeps the first args.kept keys in sort order, and writes them and their payload in input order. A
// workgroup compares its tile with a threshold, and compacts the keys that pass with ballots. The
// threshold is the row's, or the tile's own from a radix select in shared memory, as MODE says.
// Accumulators: u32 u64
#include "shaders/lib/kernel.glsl"
#include "daemon/ops/topk/args.h"
#include "shaders/radix/keys.glsl"
#include "shaders/radix/digits.glsl"
#include "shaders/lib/ballot.glsl"
#include "shaders/radix/payload.glsl"
#include "shaders/radix/threshold.glsl"
#include "daemon/ops/topk/digit.glsl"

PLAN_CONSTANT(MODE, ID_MODE, SELECT_TILES);

// One word holds two counts: keys ahead of the threshold, and in units of TIE those that equal it.
#define TIE (1u << 16)

bits_t orders[ITEMS];
// Keys are compared from bit `low` up. All below `prefix` are kept, and the first `ties` equal.
bits_t prefix;
uint low, ties;

shared uint counters[DIGITS];

void find_tile_threshold(uint filled) {
    prefix = 0;
    ties = min(args.kept, filled);
    low = 8 * size_of(IN_TYPE);
    uint counts[OWNED];
    UNROLLED(which, OWNED) {
        counts[which] = 0;
        if (owns_digits())
            counters[owned_digit(which)] = 0;
    }
    barrier();
    for (bool settled = false; !settled;) {
        low -= DIGIT_BITS;
        UNROLLED(item, ITEMS) {
            bits_t digit = orders[item] >> low ^ prefix << DIGIT_BITS;
            if (item_exists(item, filled) && digit < DIGITS)
                atomicAdd(counters[uint(digit)], 1);
        }
        barrier();
        if (owns_digits())
            UNROLLED(which, OWNED) counts[which] = atomicExchange(counters[owned_digit(which)], 0);
        choice found = choose_digit(counts, ties);
        prefix = prefix << DIGIT_BITS | found.digit;
        ties -= found.ahead;
        settled = low == 0 || ties == found.count;
    }
}

uint classify(uint item, uint filled) {
    bits_t leading = orders[item] >> low;
    return !item_exists(item, filled) || leading > prefix ? 0 : leading < prefix ? 1 : TIE;
}

void write_kept(row_tile here, uint64_t first_out, uint ahead, uint tied) {
    UNROLLED(item, ITEMS) {
        uint own = classify(item, here.filled);
        if (!subgroupAny(own != 0))
            continue;
        uvec4 leading = subgroupBallot(own == 1), tying = subgroupBallot(own == TIE);
        uint tie = tied + ballot_count(tying & gl_SubgroupLtMask);
        uint index = ahead + ballot_count(leading & gl_SubgroupLtMask) + min(tie, ties);
        ahead += ballot_count(leading);
        tied += ballot_count(tying);
        if (own == 0 || (own == TIE && tie >= ties) || index >= args.kept)
            continue;
        store_element(array_from(ARG_OUT, IN_TYPE, first_out + index), IN_TYPE, key_of(item));
        uint64_t from = array_from(ARG_PAYLOAD_IN, PAYLOAD_TYPE, here.first + item_position(item));
        if (HAS_PAYLOAD)
            store_payload(array_from(ARG_PAYLOAD_OUT, OUT_TYPE, first_out + index),
                          load_payload(from, here.tile * TILE + item_position(item)));
    }
}

void main() {
    if (group_is_idle())
        return;
    row_tile here = find_row_tile(TILE);
    load_keys(here.first, here.filled);
    UNROLLED(item, ITEMS) orders[item] = unflipped_order(key_of(item)) ^ bits_t(args.KEY_FLIP);
    if (MODE == SELECT_TILES) {
        find_tile_threshold(here.filled);
    } else {
        prefix = bits_t(threshold_of(here.row).prefix);
        ties = args.kept - threshold_of(here.row).ahead;
        low = 0;
    }

    uint own = 0;
    UNROLLED(item, ITEMS) own += classify(item, here.filled);
    uint so_far = workgroup_inclusive_sum(own, SUBGROUPS);
    uint earlier = subgroupShuffle(so_far - own, 0);
    uvec2 before = uvec2(earlier % TIE, earlier / TIE);
    uint64_t tally_address = args.address[ARG_TALLIES] + uint64_t(group_index()) * 8;
    Bytes8 tally = Bytes8(address_if(has_array(ARG_TALLIES), tally_address));
    if (MODE == SELECT_TALLY) {
        if (thread_index() == THREADS - 1)
            tally.value = packUint2x32(uvec2(so_far % TIE, so_far / TIE));
        return;
    }
    uint64_t first_out = here.row * args.OUTPUT_ROW_LENGTH;
    if (MODE == SELECT_TILES)
        first_out += here.tile * args.kept;
    else
        before += unpackUint2x32(tally.value);
    if (subgroupAny(own != 0))
        write_kept(here, first_out, before.x, before.y);
}
