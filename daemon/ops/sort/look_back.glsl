// Decoupled look-back for a radix pass: a tile learns its scatter offset for each digit from the
// workgroups that hold the earlier tiles of its row. Every wait is bounded.
//
// ARG_TILE_OFFSETS has a word for each tile and digit. It first holds the tile's own count, and
// then, marked COMPLETE, the offset after the tile's last such key. The words start as zeroes, and
// each pass rewrites them all with the other parity, so they need no clearing between passes.

#include "daemon/ops/sort/args.h"

PLAN_CONSTANT(SPINS, ID_SPINS, 1);
// The number of earlier tiles read at once. One at a time is slower than the rate that tiles start.
layout(constant_id = ID_WINDOW) const uint WINDOW = 1;

layout(buffer_reference, scalar, buffer_reference_align = 4) volatile buffer StateWord {
    uint value;
};

#define PARITY (2u << SWEEP_COUNT_BITS)
#define COMPLETE (1u << SWEEP_COUNT_BITS)

uint parity() {
    return args.sweep % 2 == 0 ? PARITY : 0;
}

StateWord state_of(uint group, uint digit) {
    return StateWord(args.address[ARG_TILE_OFFSETS] + digit * 4 + uint64_t(group) * (DIGITS * 4));
}

void publish(uint digit, uint kind, uint count) {
    state_of(group_index(), digit).value = parity() | kind | count % COMPLETE;
}

uint spins = 0;

// The first tile's word is always complete, so the walk never passes it.
uint look_back(uint tile, uint digit) {
    uint first = group_index() - tile, sum = 0;
    for (; spins <= SPINS; spins++) {
        uint words[WINDOW];
        UNROLLED(back, WINDOW)
            words[back] = state_of(first + max(int(tile - 1 - back), 0), digit).value ^ parity();
        UNROLLED(back, WINDOW) {
            if (words[back] >= PARITY)
                break;
            sum += words[back];
            if (sum >= COMPLETE)
                return sum - COMPLETE;
            tile--;
        }
    }
    fail_job(FAULT_LOOK_BACK);
    return 0;
}
