// A tiled transpose: copies between layouts whose fastest axes differ, converting the type. Axis 0
// of args.shape is the output's fastest, and axis 1 the input's. A workgroup reads a tile along
// axis 1 and writes it along axis 0, through shared memory, so that both accesses coalesce.
// Accumulators: u32 u64 f64 emulated
#include "shaders/lib/kernel.glsl"
#include "daemon/ops/copy/args.h"
#include "shaders/lib/stripes.glsl"

#define BANKS 32
shared bits_t exchange[TILE + TILE / BANKS];

BITS_ARRAY(held_low, held_high, held, hold)

void main() {
    if (group_is_idle())
        return;
    uvec2 shifts = uvec2(findMSB(TILE) - args.TILE_SHIFT, args.TILE_SHIFT);
    uvec2 sides = uvec2(1) << shifts;
    uvec2 filled;
    uint64_t from = args.address[ARG_IN], to = args.address[ARG_OUT];
    uint rest = group_index();
    for (uint axis = 0; axis < args.ndim; axis++) {
        uint shift = axis == 0 ? shifts.x : axis == 1 ? shifts.y : 0;
        uint count = uint(args.shape[axis] - 1 >> shift) + 1;
        uint64_t start = uint64_t(rest % count) << shift;
        rest /= count;
        from += start * args.in_strides[axis] * size_of(IN_TYPE);
        to += start * args.out_strides[axis] * size_of(OUT_TYPE);
        uint left = uint(min(args.shape[axis] - start, uint64_t(TILE)));
        filled = uvec2(axis == 0 ? left : filled.x, axis == 1 ? left : filled.y);
    }
    u64vec2 in_bytes = u64vec2(args.in_strides[0], args.in_strides[1]) * size_of(IN_TYPE);
    u64vec2 out_bytes = u64vec2(args.out_strides[0], args.out_strides[1]) * size_of(OUT_TYPE);

    // A place past the edge reads the last element again, so that no read needs a condition.
    UNROLLED(item, ITEMS) {
        uint place = item * THREADS + thread_index();
        uvec2 index = min(uvec2(place >> shifts.y, place & sides.y - 1), filled - 1);
        hold(item, load_element(from + index.x * in_bytes.x + index.y * in_bytes.y, IN_TYPE));
    }
    // Padding spreads each column of the tile over the banks of shared memory.
    uint gap_shift = max(shifts.y, findMSB(BANKS));
    UNROLLED(item, ITEMS) {
        uint place = item * THREADS + thread_index();
        exchange[place + (place >> gap_shift)] = convert(held(item), IN_TYPE, OUT_TYPE);
    }
    barrier();
    UNROLLED(item, ITEMS) {
        uint turn = item * THREADS + thread_index();
        uvec2 index = uvec2(turn & sides.x - 1, turn >> shifts.x);
        uint place = index.x << shifts.y | index.y;
        bits_t bits = exchange[place + (place >> gap_shift)];
        if (all(lessThan(index, filled)))
            store_element(to + index.x * out_bytes.x + index.y * out_bytes.y, OUT_TYPE, bits);
    }
}
