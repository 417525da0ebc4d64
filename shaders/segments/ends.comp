// Accumulators: u32
#version 460
// Counts the ends of each stretch, for a scan to sum.
#extension GL_GOOGLE_include_directive : require
#include "shaders/lib/kernel.glsl"
#include "shaders/lib/element.glsl"
#include "shaders/segments/marks.glsl"

void main() {
    uint stretch = group_index() * THREADS + thread_index();
    if (group_is_idle() || stretch >= job.tiles)
        return;
    uint64_t marks = uint64_t(marks_of(job.address[ARG_SEGMENTS], stretch, 0));
    uvec4 counts = uvec4(0);
    UNROLLED(lanes, SUBGROUP / 4) counts += bitCount(Bytes16(marks + 16 * lanes).value);
    ends_before(stretch).value = counts.x + counts.y + counts.z + counts.w;
}
