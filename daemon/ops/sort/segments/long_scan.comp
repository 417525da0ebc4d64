// Scans the long segments' digit counts. A workgroup scans each chunk in use, and writes its sum.
// Accumulators: u32
#include "shaders/lib/kernel.glsl"
#include "shaders/radix/keys.glsl"
#include "shaders/radix/digits.glsl"
#include "daemon/ops/sort/segments/long.glsl"

void main() {
    if (group_is_idle())
        return;
    for (uint chunk = group_index(); list_entry(chunk).y != 0; chunk += args.groups) {
        uint64_t first = uint64_t(chunk) * DIGITS + owned_digit(0);
        uint counts[OWNED];
        UNROLLED(which, OWNED) counts[which] = owns_digits() ? count_at(first + which).value : 0;
        uint start = exclusive_digit_sum(counts);
        UNROLLED(which, OWNED) {
            if (owns_digits())
                count_at(first + which).value = start;
            start += counts[which];
        }
        if (owned_digit(OWNED - 1) == DIGITS - 1)
            chunk_sum(chunk).value = start;
        barrier();
    }
}
