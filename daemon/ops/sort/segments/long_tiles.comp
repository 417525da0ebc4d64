// Builds the list of long.glsl. Only the first segment that ends in a slice can be long. LONG_COUNT
// writes that segment's number of tiles for each slice, and 0 after the last. Once those are
// scanned, LONG_DESCRIBE finds each list entry's slice by binary search, and writes it to ARG_OUT.
// Accumulators: u32
#include "shaders/lib/kernel.glsl"
#include "daemon/ops/sort/segments/table.glsl"

PLAN_CONSTANT(MODE, ID_MODE, LONG_COUNT);

Bytes4 count_of(uint slice) {
    return Bytes4(args.address[ARG_TILE_COUNTS] + uint64_t(slice) * 4);
}

uvec2 first_segment(uint slice) {
    uint segment = ends_before(slice).value, start = offset_of(segment);
    return uvec2(start, offset_of(segment + 1) - start);
}

void count_tiles(uint slice) {
    bool has_end =
        slice < args.SLICE_COUNT && ends_before(slice).value != ends_before(slice + 1).value;
    uint length = has_end ? first_segment(slice).y : 0;
    count_of(slice).value =
        length > args.SLICE_LENGTH ? (length + args.LONG_TILE_KEYS - 1) / args.LONG_TILE_KEYS : 0;
}

uvec4 described(uint tile) {
    if (tile >= count_of(args.SLICE_COUNT).value)
        return uvec4(0);
    uint slice = 0;
    for (uint left = args.SLICE_COUNT; left > 0; left /= 2)
        slice += count_of(slice + left / 2 + 1).value <= tile ? left - left / 2 : 0;
    return uvec4(first_segment(slice), tile - count_of(slice).value, 0);
}

void main() {
    if (group_is_idle())
        return;
    uint index = group_index() * THREADS + thread_index();
    if (MODE == LONG_COUNT && index <= args.SLICE_COUNT)
        count_tiles(index);
    if (MODE == LONG_DESCRIBE && index < args.LIST_CAPACITY)
        Bytes16(args.address[ARG_OUT] + uint64_t(index) * LONG_TILE_BYTES).value = described(index);
}
