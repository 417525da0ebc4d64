// Gathers elements of x by their indices along one axis. A thread loads all its indices, and then
// all its elements. A negative index counts from the end, and one out of range fails the job.
// Accumulators: u32 u64 f64 emulated
#include "shaders/lib/kernel.glsl"
#include "daemon/ops/gather/args.h"
#include "shaders/lib/broadcast.glsl"

void main() {
    if (group_is_idle())
        return;
    find_inputs();
    uint64_t length = args.AXIS_LENGTH, step_bytes = args.AXIS_STRIDE * size_of(IN_TYPE);
    uvec2 lines[ITEMS], indices[ITEMS];
    UNROLLED(item, ITEMS) {
        u64vec2 addresses = addresses_of(item);
        lines[item] = unpackUint2x32(addresses.x);
        indices[item] = unpackUint2x32(load_integer(addresses.y, SECOND_TYPE));
    }
    bool outside = false;
    UNROLLED(item, ITEMS) {
        uint64_t index = packUint2x32(indices[item]);
        index += is_signed(SECOND_TYPE) && int64_t(index) < 0 ? length : 0;
        outside = outside || index >= length;
        set_result(item, 0);
        if (index < length)
            set_result(item, load_element(packUint2x32(lines[item]) + index * step_bytes, IN_TYPE));
    }
    if (subgroupAny(outside) && subgroupElect())
        fail_job(FAULT_OUTSIDE_AXIS);
    UNROLLED(item, ITEMS) set_result(item, convert(result_of(item), IN_TYPE, OUT_TYPE));
    store_results();
}
