#version 460
// Checks job.extent offsets into job.inner elements, and copies them to JOB_OUT as u32. Each is
// read once, so cut.comp checks where one subgroup's offsets meet the next one's. With REVERSE, the
// copy is of the same segments in the reversed elements.
#extension GL_GOOGLE_include_directive : require
#include "lib/kernel.glsl"
#include "lib/element.glsl"
#include "lib/stripes.glsl"

layout(constant_id = ID_REVERSE) const uint REVERSE = 0;

uint fault_at(uint position, uint last) {
    position = REVERSE != 0 ? last - position : position;
    return position == last ? JOB_FAULT_LAST_OFFSET
           : position == 0  ? JOB_FAULT_FIRST_OFFSET
                            : JOB_FAULT_OFFSET_ORDER;
}

void main() {
    if (group_is_idle())
        return;
    uint first = uint(tile_first()), last = uint(job.extent) - 1, length = uint(job.inner);
    uint64_t from = job.address[JOB_IN];
    uint offsets[ITEMS];
    UNROLLED(item, ITEMS) {
        uint position = min(first + key_position(item), last);
        position = REVERSE != 0 ? last - position : position;
        uint64_t offset = load_integer(element_at(from, IN_TYPE, position), IN_TYPE);
        offsets[item] = offset > length ? ~0u : REVERSE != 0 ? length - uint(offset) : uint(offset);
    }

    uint64_t to = items_from(JOB_OUT, TYPE_U32, first);
    uint fault = 0;
    UNROLLED(item, ITEMS) {
        uint position = first + key_position(item), offset = offsets[item];
        uint before = word_before(offset, item == 0 ? 0 : offsets[max(item, 1) - 1]);
        if (position > last)
            continue;
        Bytes4(item_at(to, TYPE_U32, item)).value = offset;
        if (offset < before)
            fault = JOB_FAULT_OFFSET_ORDER;
        if (offset > length || (position == 0 && offset != 0) ||
            (position == last && offset != length))
            fault = fault_at(position, last);
    }
    if (fault != 0)
        fail_job(fault);
}
