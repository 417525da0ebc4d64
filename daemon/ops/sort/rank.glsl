// Ranks a tile's keys by one digit, stably, in a time that hardly depends on the keys. Each
// subgroup counts its digits, the workgroup scans the counts, and ballots give each key its rank
// among the subgroup's keys with the same digit. Every thread must make the same calls.

#include "shaders/radix/keys.glsl"
#include "shaders/radix/digits.glsl"
#include "shaders/lib/ballot.glsl"
#include "shaders/radix/payload.glsl"

// For each subgroup and digit, `exchange` holds a count and then the next free rank. After that it
// carries one word of every item to its rank. NVIDIA's driver appears to give a multiprocessor's
// workgroups 48 KiB together, so with two arrays only one workgroup would run at a time.
const uint EXCHANGE_WORDS = TILE > SUBGROUPS * DIGITS ? TILE : SUBGROUPS * DIGITS;
shared uint exchange[EXCHANGE_WORDS];

uint digits[ITEMS], ranks[ITEMS];
uint digit_counts[OWNED], digit_starts[OWNED];

uint own_counter(uint digit) {
    return gl_SubgroupID * DIGITS + digit;
}

// Counting comes before ranking, so that later tiles learn the counts early.
void count_digits() {
    UNROLLED(turn, DIGITS / SUBGROUP)
        exchange[own_counter(turn * SUBGROUP + gl_SubgroupInvocationID)] = 0;
    sync_subgroup();
    UNROLLED(item, ITEMS) atomicAdd(exchange[own_counter(digits[item])], 1);
    barrier();
    UNROLLED(which, OWNED) {
        digit_counts[which] = 0;
        if (owns_digits())
            UNROLLED(subgroup, SUBGROUPS)
                digit_counts[which] += exchange[subgroup * DIGITS + owned_digit(which)];
    }
}

// Replaces each count by the first rank of that subgroup's keys with that digit.
void start_digits() {
    uint start = exclusive_digit_sum(digit_counts);
    if (owns_digits()) {
        UNROLLED(which, OWNED) {
            digit_starts[which] = start;
            UNROLLED(subgroup, SUBGROUPS) {
                uint counter = subgroup * DIGITS + owned_digit(which), count = exchange[counter];
                exchange[counter] = start;
                start += count;
            }
        }
    }
    barrier();
}

// Returns the ballot of the invocations that have the same digit as this one.
uvec4 match_digit(uint digit) {
    uvec4 peers = SUBGROUP % 32 == 0 ? uvec4(~0u) : subgroupBallot(true);
    UNROLLED(bit, DIGIT_BITS) {
        bool set = (digit & 1u << bit) != 0;
        uvec4 others = subgroupBallot(set);
        peers &= set ? others : ~others;
    }
    return peers;
}

void rank_items() {
    UNROLLED(item, ITEMS) {
        uint counter = own_counter(digits[item]);
        uvec4 peers = match_digit(digits[item]);
        ranks[item] = exchange[counter] + ballot_count(peers & gl_SubgroupLtMask);
        sync_subgroup();
        if (!ballot_any(peers & gl_SubgroupGtMask))
            exchange[counter] = ranks[item] + 1;
        sync_subgroup();
    }
}

// Moves one word of every item to its rank.
void reorder(inout uint words[ITEMS]) {
    barrier();
    UNROLLED(item, ITEMS) exchange[ranks[item]] = words[item];
    barrier();
    UNROLLED(item, ITEMS) words[item] = exchange[item_position(item)];
}

// These two reorder the keys. Work that needs no key can go between them.
void scatter_keys_to_shared() {
    barrier();
    UNROLLED(item, ITEMS) exchange[ranks[item]] = key_low[item];
}

void gather_sorted_keys() {
    barrier();
    UNROLLED(item, ITEMS) key_low[item] = exchange[item_position(item)];
    if (size_of(IN_TYPE) == 8)
        reorder(key_high);
}
