// Counts the segment ends that are marked in each slice, a slice to a thread, for a scan to sum.
// Accumulators: u32
#include "shaders/lib/kernel.glsl"
#include "shaders/segments/marks.glsl"

void main() {
    uint slice = group_index() * THREADS + thread_index();
    if (group_is_idle() || slice >= args.SLICE_COUNT)
        return;
    uint64_t marks = uint64_t(marks_of(args.address[ARG_SEGMENTS], slice, 0));
    uvec4 counts = uvec4(0);
    UNROLLED(quad, SUBGROUP / 4) counts += bitCount(Bytes16(marks + 16 * quad).value);
    ends_before(slice).value = counts.x + counts.y + counts.z + counts.w;
}
