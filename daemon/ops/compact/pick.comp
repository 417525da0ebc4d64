// Writes the marked elements or, where there is no input, their positions. The counts have been
// scanned. The output has room for args.OUTPUT_CAPACITY, args.OUTPUT_STRIDE apart, and ARG_LENGTH_OUT gets their number.
// Accumulators: u32 u64
#version 460
#extension GL_GOOGLE_include_directive : require
#include "shaders/lib/kernel.glsl"
#include "shaders/lib/keys.glsl"
#include "shaders/lib/ballot.glsl"
#include "daemon/ops/compact/marks.glsl"

void main() {
    if (group_is_idle())
        return;
    uint marks = own_marks().value;
    uint64_t before = load_integer(count_address(), COUNT_TYPE), capacity = args.OUTPUT_CAPACITY;
    uint64_t from = items_from(ARG_IN, IN_TYPE, tile_first());
    UNROLLED(item, ITEMS) {
        set_key(item, bits_t(tile_first() + item_position(item)));
        if (IN_TYPE != TYPE_NONE && (marks & 1u << item) != 0)
            set_key(item, load_element(item_at(from, IN_TYPE, item), IN_TYPE));
    }

    uint64_t step_bytes = args.OUTPUT_STRIDE * size_of(OUT_TYPE);
    uint64_t to = args.address[ARG_OUT] + before * step_bytes;
    uint left = uint(min(capacity - min(before, capacity), uint64_t(TILE))), count = 0;
    UNROLLED(item, ITEMS) {
        bool kept = (marks & 1u << item) != 0;
        uvec4 ballot = subgroupBallot(kept);
        uint rank = count + ballot_count(ballot & gl_SubgroupLtMask);
        count += ballot_count(ballot);
        if (kept && rank < left)
            store_element(to + rank * step_bytes, OUT_TYPE, key_of(item));
    }

    if (group_index() == args.groups - 1 && thread_index() == THREADS - 1) {
        Bytes8(args.address[ARG_LENGTH_OUT]).value = before + count;
        if (before + count > capacity)
            fail_job(FAULT_NO_ROOM);
    }
}
