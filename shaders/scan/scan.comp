#version 460
// Scans each tile, after what PASS says of the tiles before it.
#extension GL_GOOGLE_include_directive : require
#include "lib/kernel.glsl"
#include "lib/element.glsl"
#include "lib/tile.glsl"
#include "lib/transfer.glsl"
#include "lib/team.glsl"
#include "lib/fold.glsl"

#ifdef ACC_FLOAT
const uint INITIAL_TYPE = ACC_TYPE;
#else
const uint INITIAL_TYPE = OUT_TYPE;
#endif

#ifdef ACC_SCALED
const uint CARRY_TYPE = TYPE_SCALED;
#else
const uint CARRY_TYPE = INITIAL_TYPE;
#include "lib/look_back.glsl"
#endif

// Scans a part's stretch of the line in place, and returns its total.
acc_t scan_stretch(uint line, bool exclusive) {
    acc_t so_far = identity(OP);
    UNROLLED(chunk, CHUNKS) {
        uint first = line * LINE_ITEMS + chunk * CHUNK;
        acc_t chunk_total = items[first];
        UNROLLED(i, CHUNK - 1) chunk_total = combine(OP, chunk_total, items[first + i + 1]);
        acc_t lanes_total;
        acc_t before = combine(OP, so_far, part_scan(OP, chunk_total, lanes_total));
        UNROLLED(i, CHUNK) {
            acc_t after = combine(OP, before, items[first + i]);
            items[first + i] = exclusive ? before : after;
            before = after;
        }
        so_far = combine(OP, so_far, lanes_total);
    }
    return so_far;
}

void main() {
    if (group_is_idle())
        return;
    find_tile();
    load_items();
    UNROLLED(line, LINES) {
        acc_t carry = identity(OP);
        if (PASS == PASS_CARRIED && present[line])
            carry = load_acc(tile_address(JOB_CARRY, CARRY_TYPE, line), CARRY_TYPE);
        acc_t total;
        acc_t before = scan_parts(OP, scan_stretch(line, has_flag(JOB_EXCLUSIVE)), total);
#ifndef ACC_SCALED
        if (PASS == PASS_LOOK_BACK)
            carry = look_back(total);
#endif
        if (has_flag(JOB_INITIAL))
            carry = combine(OP, to_acc(bits_t(job.scalar), INITIAL_TYPE), carry);
        before = combine(OP, carry, before);
        UNROLLED(item, LINE_ITEMS) {
            uint i = line * LINE_ITEMS + item;
            items[i] = combine(OP, before, items[i]);
        }
    }
    store_items();
}
