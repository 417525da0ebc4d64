// Accumulators: u32
#version 460
// Lists the tiles, of job.rounds keys, of the segments that have more than job.inner. Of those that
// end in a stretch, only the first can. LONG_COUNT gives each of job.tiles stretches its number of
// tiles at ARG_COUNTS, and 0 after the last. Once those are scanned, LONG_DESCRIBE fills in
// job.kept entries at ARG_OUT, as long.glsl reads them.
#extension GL_GOOGLE_include_directive : require
#include "shaders/lib/kernel.glsl"
#include "shaders/lib/element.glsl"
#include "daemon/ops/sort/segments/table.glsl"

JOB_CONSTANT(MODE, ID_MODE, LONG_COUNT);

Bytes4 count_of(uint stretch) {
    return Bytes4(job.address[ARG_COUNTS] + uint64_t(stretch) * 4);
}

uvec2 first_segment(uint stretch) {
    uint segment = ends_before(stretch).value, start = offset_of(segment);
    return uvec2(start, offset_of(segment + 1) - start);
}

void count_tiles(uint stretch) {
    bool has_end =
        stretch < job.tiles && ends_before(stretch).value != ends_before(stretch + 1).value;
    uint length = has_end ? first_segment(stretch).y : 0;
    count_of(stretch).value = length > job.inner ? (length + job.rounds - 1) / job.rounds : 0;
}

uvec4 described(uint tile) {
    if (tile >= count_of(job.tiles).value)
        return uvec4(0);
    uint stretch = 0;
    for (uint left = job.tiles; left > 0; left /= 2)
        stretch += count_of(stretch + left / 2 + 1).value <= tile ? left - left / 2 : 0;
    return uvec4(first_segment(stretch), tile - count_of(stretch).value, 0);
}

void main() {
    if (group_is_idle())
        return;
    uint index = group_index() * THREADS + thread_index();
    if (MODE == LONG_COUNT && index <= job.tiles)
        count_tiles(index);
    if (MODE == LONG_DESCRIBE && index < job.kept)
        Bytes16(job.address[ARG_OUT] + uint64_t(index) * LONG_TILE_BYTES).value = described(index);
}
