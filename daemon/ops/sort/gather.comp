// Accumulators: u32
#version 460
// Fetches each row's values from ARG_SIDE_IN, by the u32 positions that a sort left at ARG_IN.
#extension GL_GOOGLE_include_directive : require
#include "shaders/lib/kernel.glsl"
#include "shaders/lib/element.glsl"
#include "shaders/lib/keys.glsl"
#include "shaders/lib/payload.glsl"

void main() {
    if (group_is_idle())
        return;
    uint64_t first = uint64_t(group_index()) * TILE;
    uint filled = uint(min(job.lines * job.extent - first, uint64_t(TILE)));
    load_keys(first, filled);
    uvec2 values[ITEMS];
    UNROLLED(item, ITEMS) {
        uint64_t row = quotient(first + min(key_position(item), filled - 1), job.extent);
        uint position = min(key_of(item), uint(job.extent) - 1);
        values[item] =
            load_payload(array_from(ARG_SIDE_IN, PAYLOAD_TYPE, row * job.extent + position), 0);
    }
    uint64_t to = items_from(ARG_SIDE_OUT, OUT_TYPE, first);
    UNROLLED(item, ITEMS) {
        if (key_exists(item, filled))
            store_payload(item_at(to, OUT_TYPE, item), values[item]);
    }
}
