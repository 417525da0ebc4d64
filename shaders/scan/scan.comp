#version 460
// Scans each tile, after what PASS says of the tiles before it.
#extension GL_GOOGLE_include_directive : require
#include "lib/kernel.glsl"
#include "lib/element.glsl"
#include "lib/tile.glsl"
#include "lib/transfer.glsl"
#include "lib/team.glsl"
#include "lib/fold.glsl"

#ifdef ACC_SCALED
const uint CARRY_TYPE = TYPE_SCALED;
#else
const uint CARRY_TYPE = INITIAL_TYPE;
#include "lib/wait.glsl"
#include "scan/look_back.glsl"
#endif

// The fold of what each line's part has scanned so far.
acc_t so_far[LINES];
bool exclusive;

// Scans the next chunk of each of a part's lanes in place.
void scan_chunk(uint chunk_of_all) {
    uint line = chunk_of_all / CHUNKS, first = chunk_of_all * CHUNK;
    if (chunk_of_all % CHUNKS == 0)
        so_far[line] = identity(OP);
    acc_t chunk_total = item_of(first);
    UNROLLED(i, CHUNK - 1) chunk_total = combine(OP, chunk_total, item_of(first + i + 1));
    acc_t lanes_total;
    acc_t before = combine(OP, so_far[line], part_scan(OP, chunk_total, lanes_total));
    UNROLLED(i, CHUNK) {
        acc_t after = combine(OP, before, item_of(first + i));
        set_item(first + i, exclusive ? before : after);
        before = after;
    }
    so_far[line] = combine(OP, so_far[line], lanes_total);
}

void scan_chunks() {
    // Choosing once, and not for each item, is worth the code where workgroups wait on each other.
    if (PASS == PASS_LOOK_BACK && !has_flag(JOB_EXCLUSIVE)) {
        exclusive = false;
        UNROLLED(i, CHUNKS) scan_chunk(i);
        return;
    }
    exclusive = has_flag(JOB_EXCLUSIVE);
    CALL_SIXTEEN(scan_chunk, 0, LINES * CHUNKS);
    CALL_SIXTEEN(scan_chunk, 16, LINES * CHUNKS);
}

// A 64-bit sum of narrow integers is scanned in 32 bits, and gets its carry as it is stored.
#ifdef ACC_U32
const bool WIDENS = OUT_TYPE == TYPE_U64 || OUT_TYPE == TYPE_I64;
#else
const bool WIDENS = false;
#endif

acc_t carried_into(uint line) {
    uint64_t address = tile_address(JOB_CARRY, CARRY_TYPE, line);
    bool carried = PASS == PASS_CARRIED && present[line];
    if (!WIDENS)
        return carried ? load_acc(address, CARRY_TYPE) : identity(OP);
    uint64_t base = has_flag(JOB_INITIAL) ? job.scalar : 0;
    widening_bases[line] = unpackUint2x32(carried ? base + Bytes8(address).value : base);
    return identity(OP);
}

void scan_line(uint line) {
    acc_t carry = carried_into(line), total;
    acc_t before = scan_parts(OP, so_far[line], total);
#ifndef ACC_SCALED
    if (PASS == PASS_LOOK_BACK)
        carry = look_back(total);
#endif
    if (has_flag(JOB_INITIAL) && !WIDENS)
        carry = combine(OP, to_acc(bits_t(job.scalar), INITIAL_TYPE), carry);
    before = combine(OP, carry, before);
    UNROLLED(item, LINE_ITEMS) {
        uint i = line * LINE_ITEMS + item;
        set_item(i, combine(OP, before, item_of(i)));
    }
}

void main() {
    if (group_is_idle())
        return;
    find_tile();
    load_items();
    scan_chunks();
    EACH_LINE(scan_line);
    store_items();
}
