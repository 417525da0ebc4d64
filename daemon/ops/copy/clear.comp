// Accumulators: u32
#version 460
// Zeroes `extent` words of 8 bytes.
#extension GL_GOOGLE_include_directive : require
#include "shaders/lib/kernel.glsl"
#include "shaders/lib/element.glsl"

void main() {
    uint64_t word = uint64_t(group_index()) * THREADS + thread_index();
    if (!group_is_idle() && word < job.extent)
        Bytes8(job.address[ARG_OUT] + word * 8).value = 0;
}
