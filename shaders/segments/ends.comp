#version 460
// Counts the ends of each stretch, for a scan to sum.
#extension GL_GOOGLE_include_directive : require
#include "lib/kernel.glsl"
#include "lib/element.glsl"
#include "segments/marks.glsl"

void main() {
    if (group_is_idle() || stretch_index() >= job.tiles)
        return;
    uint lane = gl_SubgroupInvocationID;
    uint count = bitCount(marks_of(job.address[JOB_SEGMENTS], stretch_index(), lane).value);
    EACH_DISTANCE(SUBGROUP, count += subgroupShuffleXor(count, distance))
    if (lane == 0)
        ends_before(stretch_index()).value = count;
}
