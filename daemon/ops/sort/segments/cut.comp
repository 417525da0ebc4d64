// Accumulators: u32
#version 460
// Makes the table's cuts, job.inner items apart. It also checks the copies of those offsets that
// were read more than once, since a client may have changed them in between: the last, and every
// job.rounds.
#extension GL_GOOGLE_include_directive : require
#include "shaders/lib/kernel.glsl"
#include "shaders/lib/element.glsl"
#include "daemon/ops/sort/segments/table.glsl"

void main() {
    if (group_is_idle())
        return;
    uint index = group_index() * THREADS + thread_index(), count = uint(job.lines);
    uint64_t seam = (index + 1ul) * job.rounds;
    if (seam <= count && offset_of(uint(seam) - 1) > offset_of(uint(seam)))
        fail_job(FAULT_OFFSET_ORDER);
    if (index == 0 && offset_of(count) != job.extent)
        fail_job(FAULT_LAST_OFFSET);
    if (index > job.tiles)
        return;
    uint place = index * uint(job.inner), ends = 0;
    for (uint left = count; left > 0; left /= 2) {
        uint end = ends + left / 2;
        ends += offset_of(end + 1) + end < place ? left - left / 2 : 0;
    }
    ends_before(index).value = ends;
    has_short(index).value = 0;
}
