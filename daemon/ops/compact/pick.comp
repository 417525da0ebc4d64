// The last kernel of a stream compaction. It writes the marked elements or, with no input, their
// positions. Each subgroup starts at its scanned count, and a ballot ranks each marked item. The
// last thread reports the total, and fails the job if that does not fit the output.
// Accumulators: u32 u64
// Fused: u64
#include "shaders/lib/kernel.glsl"
#include "shaders/radix/keys.glsl"
#include "shaders/lib/ballot.glsl"
#include "daemon/ops/compact/marks.glsl"

void main() {
    if (group_is_idle())
        return;
    uint marks = own_marks().value;
    uint64_t before = load_integer(count_address(), COUNT_TYPE), capacity = args.OUTPUT_CAPACITY;
#ifdef FUSED
    compute_keys(marks);
#else
    uint64_t from = items_from(ARG_IN, IN_TYPE, tile_first());
    UNROLLED(item, ITEMS) {
        set_key(item, bits_t(tile_first() + item_position(item)));
        if (IN_TYPE != TYPE_NONE && (marks & 1u << item) != 0)
            set_key(item, load_element(item_at(from, IN_TYPE, item), IN_TYPE));
    }
#endif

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
            fail_job(FAULT_OUTPUT_TOO_SHORT);
    }
}
