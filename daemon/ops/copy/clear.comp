// Zeroes args.extent words of 8 bytes, one for each thread.
// Accumulators: u32
#include "shaders/lib/kernel.glsl"

void main() {
    uint64_t word = uint64_t(group_index()) * THREADS + thread_index();
    if (!group_is_idle() && word < args.extent)
        Bytes8(args.address[ARG_OUT] + word * 8).value = 0;
}
