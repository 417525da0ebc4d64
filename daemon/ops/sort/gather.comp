// Gathers each row's values from ARG_PAYLOAD_IN, by the u32 positions that a sort left at ARG_IN.
// Accumulators: u32
#include "shaders/lib/kernel.glsl"
#include "shaders/radix/keys.glsl"
#include "shaders/radix/payload.glsl"

void main() {
    if (group_is_idle())
        return;
    uint64_t first = uint64_t(group_index()) * TILE;
    uint filled = uint(min(args.lines * args.extent - first, uint64_t(TILE)));
    load_keys(first, filled);
    uvec2 values[ITEMS];
    UNROLLED(item, ITEMS) {
        uint64_t row = quotient(first + min(item_position(item), filled - 1), args.extent);
        uint position = min(key_of(item), uint(args.extent) - 1);
        values[item] =
            load_payload(array_from(ARG_PAYLOAD_IN, PAYLOAD_TYPE, row * args.extent + position), 0);
    }
    uint64_t to = items_from(ARG_PAYLOAD_OUT, OUT_TYPE, first);
    UNROLLED(item, ITEMS) {
        if (item_exists(item, filled))
            store_payload(item_at(to, OUT_TYPE, item), values[item]);
    }
}
