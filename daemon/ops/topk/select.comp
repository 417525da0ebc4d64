// Accumulators: u32 u64
#version 460
// Writes the keys that come first in the order, with their payload, in the order that they lie in.
// SELECTING says whether each tile gives job.kept of its own, or its part of the row's.
#extension GL_GOOGLE_include_directive : require
#include "shaders/lib/kernel.glsl"
#include "shaders/lib/element.glsl"
#include "shaders/lib/keys.glsl"
#include "shaders/lib/digits.glsl"
#include "shaders/lib/lanes.glsl"
#include "shaders/lib/payload.glsl"
#include "daemon/ops/topk/threshold.glsl"
#include "daemon/ops/topk/digit.glsl"

JOB_CONSTANT(SELECTING, ID_SELECTING, SELECT_TILES);

// A tile's counts of the keys ahead of the threshold, and of those that tie with it, share a word.
#define TIE (1u << 16)

bits_t orders[ITEMS];
// Orders are compared from bit `low` up. All below `prefix` are kept, and the first `ties` at it.
bits_t prefix;
uint low, ties;

shared uint counters[DIGITS];

void find_tile_threshold(uint filled) {
    prefix = 0;
    ties = min(job.kept, filled);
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
            if (key_exists(item, filled) && digit < DIGITS)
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

uint standing(uint item, uint filled) {
    bits_t leading = orders[item] >> low;
    return !key_exists(item, filled) || leading > prefix ? 0 : leading < prefix ? 1 : TIE;
}

void write_kept(place here, uint64_t first_out, uint ahead, uint tied) {
    UNROLLED(item, ITEMS) {
        uint own = standing(item, here.filled);
        if (!subgroupAny(own != 0))
            continue;
        uvec4 leading = subgroupBallot(own == 1), tying = subgroupBallot(own == TIE);
        uint tie = tied + count_lanes(tying & gl_SubgroupLtMask);
        uint index = ahead + count_lanes(leading & gl_SubgroupLtMask) + min(tie, ties);
        ahead += count_lanes(leading);
        tied += count_lanes(tying);
        if (own == 0 || (own == TIE && tie >= ties) || index >= job.kept)
            continue;
        store_element(array_from(ARG_OUT, IN_TYPE, first_out + index), IN_TYPE, key_of(item));
        uint64_t from = array_from(ARG_SIDE_IN, PAYLOAD_TYPE, here.first + key_position(item));
        if (HAS_PAYLOAD)
            store_payload(array_from(ARG_SIDE_OUT, OUT_TYPE, first_out + index),
                          load_payload(from, here.tile * TILE + key_position(item)));
    }
}

void main() {
    if (group_is_idle())
        return;
    place here = find_place(TILE);
    load_keys(here.first, here.filled);
    UNROLLED(item, ITEMS) orders[item] = unflipped_order(key_of(item)) ^ bits_t(job.scalar);
    if (SELECTING == SELECT_TILES) {
        find_tile_threshold(here.filled);
    } else {
        prefix = bits_t(threshold_of(here.row).prefix);
        ties = job.kept - threshold_of(here.row).ahead;
        low = 0;
    }

    uint own = 0;
    UNROLLED(item, ITEMS) own += standing(item, here.filled);
    uint so_far = sum_to_thread(own, SUBGROUPS), earlier = subgroupShuffle(so_far - own, 0);
    uvec2 before = uvec2(earlier % TIE, earlier / TIE);
    uint64_t tally_address = job.address[ARG_COUNTS] + uint64_t(group_index()) * 8;
    Bytes8 tally = Bytes8(address_if(has_array(ARG_COUNTS), tally_address));
    if (SELECTING == SELECT_TALLY) {
        if (thread_index() == THREADS - 1)
            tally.value = packUint2x32(uvec2(so_far % TIE, so_far / TIE));
        return;
    }
    uint64_t first_out = here.row * job.inner; // the length of an output row
    if (SELECTING == SELECT_TILES)
        first_out += here.tile * job.kept;
    else
        before += unpackUint2x32(tally.value);
    if (subgroupAny(own != 0))
        write_kept(here, first_out, before.x, before.y);
}
