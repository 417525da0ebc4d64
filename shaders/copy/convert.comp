#version 460
// Copies a dense tensor, converting its type.
#extension GL_GOOGLE_include_directive : require
#include "lib/kernel.glsl"
#include "lib/element.glsl"
#include "lib/tile.glsl"
#include "lib/transfer.glsl"

void main() {
    if (group_is_idle())
        return;
    find_tile();
    load_tile(ARG_IN, IN_TYPE, 0);
    UNROLLED(i, ITEMS) set_raw(i, convert(raw_of(i), IN_TYPE, OUT_TYPE));
    store_tile();
}
