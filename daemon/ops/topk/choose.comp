// One step of a radix select, with a workgroup for each row. It extends the row's threshold by a
// digit, from the histogram at ARG_COUNTS of the keys that still tie with the threshold.
// Accumulators: u32
#include "shaders/lib/kernel.glsl"
#include "shaders/radix/digits.glsl"
#include "shaders/radix/threshold.glsl"
#include "daemon/ops/topk/digit.glsl"

void main() {
    if (group_is_idle())
        return;
    uint counts[OWNED];
    UNROLLED(which, OWNED) {
        uint64_t entry = uint64_t(group_index()) * DIGITS + owned_digit(which);
        counts[which] = owns_digits() ? Bytes4(args.address[ARG_COUNTS] + entry * 4).value : 0;
    }
    Threshold threshold = threshold_of(group_index());
    choice found = choose_digit(counts, args.kept - threshold.ahead);
    if (thread_index() == 0) {
        threshold.prefix = threshold.prefix << DIGIT_BITS | found.digit;
        threshold.ahead += found.ahead;
    }
}
