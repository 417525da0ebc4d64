// Copies a tensor to a dense one, converting its type. Each workgroup loads and stores one tile.
// Accumulators: u32 u64 f64 emulated
#include "shaders/lib/kernel.glsl"
#include "shaders/lib/stagger.glsl"
#include "shaders/tiles/tile.glsl"

void main() {
    if (group_is_idle())
        return;
    find_tile();
    await_turn_to_load();
    load_tile(ARG_IN, IN_TYPE, 0);
    UNROLLED(i, ITEMS) set_raw(i, convert(raw_of(i), IN_TYPE, OUT_TYPE));
    store_tile();
    end_turn_to_load();
}
