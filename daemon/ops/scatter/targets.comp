// Writes the target of each of a scatter's updates, one for each thread.
// Accumulators: u64
#include "shaders/lib/kernel.glsl"
#include "daemon/ops/scatter/updates.glsl"

void main() {
    if (group_is_idle())
        return;
    find_updates();
    uint last = uint(args.extent) - 1, update = group_index() * THREADS + thread_index();
    uint64_t target;
    if (!find_target(update, load_index(offsets_of(min(update, last))), target))
        fail_job(FAULT_OUTSIDE_AXIS);
    if (update <= last)
        store_element(element_at(args.address[ARG_OUT], OUT_TYPE, update), OUT_TYPE, target);
}
