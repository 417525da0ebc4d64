// Accumulators: u32 u64
#version 460
// Writes the marked elements or, where there is no input, their positions. The counts have been
// scanned. The output has room for job.inner, job.scalar apart, and ARG_SIDE_OUT gets their number.
#extension GL_GOOGLE_include_directive : require
#include "shaders/lib/kernel.glsl"
#include "shaders/lib/element.glsl"
#include "shaders/lib/keys.glsl"
#include "shaders/lib/lanes.glsl"
#include "daemon/ops/compact/marks.glsl"

void main() {
    if (group_is_idle())
        return;
    uint marks = own_marks().value;
    uint64_t before = load_integer(count_address(), COUNT_TYPE), room = job.inner;
    uint64_t from = items_from(ARG_IN, IN_TYPE, tile_first());
    UNROLLED(item, ITEMS) {
        set_key(item, bits_t(tile_first() + key_position(item)));
        if (IN_TYPE != TYPE_NONE && (marks & 1u << item) != 0)
            set_key(item, load_element(item_at(from, IN_TYPE, item), IN_TYPE));
    }

    uint64_t step_bytes = job.scalar * size_of(OUT_TYPE);
    uint64_t to = job.address[ARG_OUT] + before * step_bytes;
    uint left = uint(min(room - min(before, room), uint64_t(TILE))), count = 0;
    UNROLLED(item, ITEMS) {
        bool kept = (marks & 1u << item) != 0;
        uvec4 lanes = subgroupBallot(kept);
        uint rank = count + count_lanes(lanes & gl_SubgroupLtMask);
        count += count_lanes(lanes);
        if (kept && rank < left)
            store_element(to + rank * step_bytes, OUT_TYPE, key_of(item));
    }

    if (group_index() == job.groups - 1 && thread_index() == THREADS - 1) {
        Bytes8(job.address[ARG_SIDE_OUT]).value = before + count;
        if (before + count > room)
            fail_job(FAULT_NO_ROOM);
    }
}
