#version 460
// Checks job.extent offsets into job.inner elements. It copies them to JOB_OUT as u32, and marks
// their ends at JOB_SEGMENTS, where it has those. With REVERSE, both are of the same segments in
// the reversed elements.
#extension GL_GOOGLE_include_directive : require
#include "lib/kernel.glsl"
#include "lib/element.glsl"
#include "lib/stripes.glsl"
#include "segments/marks.glsl"

layout(constant_id = ID_REVERSE) const uint REVERSE = 0;

uint64_t from;
uint last, length;

uint fault_at(uint position) {
    position = REVERSE != 0 ? last - position : position;
    return position == last ? JOB_FAULT_LAST_OFFSET
           : position == 0  ? JOB_FAULT_FIRST_OFFSET
                            : JOB_FAULT_OFFSET_ORDER;
}

// All ones for an offset outside the elements.
uint offset_at(uint position) {
    position = min(position, last);
    position = REVERSE != 0 ? last - position : position;
    uint64_t offset = load_integer(element_at(from, IN_TYPE, position), IN_TYPE);
    return offset > length ? ~0u : REVERSE != 0 ? length - uint(offset) : uint(offset);
}

void main() {
    if (group_is_idle())
        return;
    from = job.address[JOB_IN];
    last = uint(job.extent) - 1;
    length = uint(job.inner);
    uint first = uint(tile_first()), offsets[ITEMS];
    uint earlier = offset_at(max(first + gl_SubgroupID * ITEMS * SUBGROUP, 1) - 1);
    UNROLLED(item, ITEMS) offsets[item] = offset_at(first + key_position(item));

    bool copies = job.address[JOB_OUT] != 0;
    uint64_t to = items_from(JOB_OUT, TYPE_U32, first), table = job.address[JOB_SEGMENTS];
    uint fault = 0;
    UNROLLED(item, ITEMS) {
        uint position = first + key_position(item), offset = offsets[item];
        uint before = word_before(offset, earlier), end = offset + position - 1;
        earlier = offset;
        if (position > last)
            continue;
        if (copies)
            Bytes4(item_at(to, TYPE_U32, item)).value = offset;
        if (table != 0 && position != 0 && offset <= length)
            atomicOr(marks_of(table, end / STRETCH, end % SUBGROUP).value,
                     1u << end % STRETCH / SUBGROUP);
        if (offset < before && before <= length)
            fault = JOB_FAULT_OFFSET_ORDER;
        if (offset > length || (position == 0 && offset != 0) ||
            (position == last && offset != length))
            fault = fault_at(position);
    }
    if (fault != 0)
        fail_job(fault);
}
