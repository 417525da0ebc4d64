// Cuts the sequence of keys and segment ends into slices: a thread finds the ends before its cut by
// binary search. It also checks the copies of those offsets that offsets.comp read twice, since a
// client may have changed them in between: the last, and one in every RECHECK_INTERVAL.
// Accumulators: u32
#include "shaders/lib/kernel.glsl"
#include "daemon/ops/sort/segments/table.glsl"

void main() {
    if (group_is_idle())
        return;
    uint index = group_index() * THREADS + thread_index(), count = uint(args.SEGMENT_COUNT);
    uint64_t boundary = (index + 1ul) * args.RECHECK_INTERVAL;
    if (boundary <= count && offset_of(uint(boundary) - 1) > offset_of(uint(boundary)))
        fail_job(FAULT_OFFSET_ORDER);
    if (index == 0 && offset_of(count) != args.extent)
        fail_job(FAULT_LAST_OFFSET);
    if (index > args.SLICE_COUNT)
        return;
    uint place = index * uint(args.SLICE_LENGTH), ends = 0;
    for (uint left = count; left > 0; left /= 2) {
        uint end = ends + left / 2;
        ends += offset_of(end + 1) + end < place ? left - left / 2 : 0;
    }
    ends_before(index).value = ends;
    has_short(index).value = 0;
}
