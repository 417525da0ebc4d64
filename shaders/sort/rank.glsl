// Putting a tile in the order of one digit, stably. Every thread must make the same calls.

layout(constant_id = ID_RANKING) const uint RANKING = 0;

// First a count of each digit for each subgroup, then the tile's words on their way to their ranks.
const uint BOARD_WORDS = TILE > SUBGROUPS * DIGITS ? TILE : SUBGROUPS * DIGITS;
shared uint board[BOARD_WORDS];

// Each item's digit before count_digits(), and its position in the new order after rank_items().
uint ranks[ITEMS];
uint digit_counts[OWNED], digit_starts[OWNED];

uvec4 lanes_with(uint digit) {
    uvec4 peers = SUBGROUP % 32 == 0 ? uvec4(~0u) : subgroupBallot(true);
    UNROLLED(bit, DIGIT_BITS) {
        bool set = (digit & 1u << bit) != 0;
        uvec4 others = subgroupBallot(set);
        peers &= set ? others : ~others;
    }
    return peers;
}

void count_digits() {
    uint counters = gl_SubgroupID * DIGITS;
    UNROLLED(turn, DIGITS / SUBGROUP) board[counters + turn * SUBGROUP + gl_SubgroupInvocationID] = 0;
    subgroupBarrier();
    UNROLLED(item, ITEMS) {
        uint digit = ranks[item];
        if (RANKING == 1) {
            ranks[item] = atomicAdd(board[counters + digit], DIGITS) + digit;
            continue;
        }
        uvec4 peers = lanes_with(digit);
        uint earlier = board[counters + digit] + count_lanes(peers & gl_SubgroupLtMask) * DIGITS;
        subgroupBarrier();
        if (!any_lane(peers & gl_SubgroupGtMask))
            board[counters + digit] = earlier + DIGITS;
        subgroupBarrier();
        ranks[item] = earlier + digit; // counters count in DIGITS, which leaves room for this
    }
    barrier();
    UNROLLED(which, OWNED) {
        uint count = 0;
        if (owns_digits())
            UNROLLED(subgroup, SUBGROUPS) count += board[subgroup * DIGITS + owned_digit(which)];
        digit_counts[which] = count / DIGITS;
    }
}

void rank_items() {
    uint start = count_below(digit_counts);
    if (owns_digits()) {
        UNROLLED(which, OWNED) {
            digit_starts[which] = start;
            UNROLLED(subgroup, SUBGROUPS) {
                uint counter = subgroup * DIGITS + owned_digit(which), count = board[counter];
                board[counter] = start;
                start += count / DIGITS;
            }
        }
    }
    barrier();
    UNROLLED(item, ITEMS)
        ranks[item] = board[gl_SubgroupID * DIGITS + ranks[item] % DIGITS] + ranks[item] / DIGITS;
}

// Moves one word of every item to its rank.
void reorder(inout uint words[ITEMS]) {
    barrier();
    UNROLLED(item, ITEMS) board[ranks[item]] = words[item];
    barrier();
    UNROLLED(item, ITEMS) words[item] = board[key_position(item)];
}

void reorder_keys() {
    uint low[ITEMS], high[ITEMS];
    UNROLLED(item, ITEMS) {
        low[item] = uint(keys[item]);
        high[item] = uint(uint64_t(keys[item]) >> 32);
    }
    reorder(low);
    if (size_of(IN_TYPE) == 8)
        reorder(high);
    UNROLLED(item, ITEMS) keys[item] = bits_t(packUint2x32(uvec2(low[item], high[item])));
}
