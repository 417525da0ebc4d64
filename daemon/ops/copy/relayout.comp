// Accumulators: u32 u64 f64 emulated
#version 460
// Copies between any two layouts, converting the type. job.shape includes the output's padding
// lanes, which start at index job.inner of its packed axis.
#extension GL_GOOGLE_include_directive : require
#include "shaders/lib/kernel.glsl"
#include "shaders/lib/element.glsl"

uint64_t place(uint64_t index, uint64_t stride, uint pack_shift) {
    return (index >> pack_shift) * stride + (index & (1u << pack_shift) - 1);
}

void main() {
    if (group_is_idle())
        return;
    uint64_t first = uint64_t(group_index()) * THREADS * RELAYOUT_ITEMS + thread_index();
    uint64_t rest[RELAYOUT_ITEMS], from[RELAYOUT_ITEMS], to[RELAYOUT_ITEMS];
    bool padding[RELAYOUT_ITEMS];
    UNROLLED(i, RELAYOUT_ITEMS) {
        rest[i] = first + i * THREADS;
        from[i] = to[i] = 0;
        padding[i] = false;
    }
    for (uint axis = 0; axis < job.ndim; axis++) {
        uint in_shift = axis == job.in_pack_axis ? job.in_pack_shift : 0;
        uint out_shift = axis == job.out_pack_axis ? job.out_pack_shift : 0;
        UNROLLED(i, RELAYOUT_ITEMS) {
            uint64_t above = quotient(rest[i], job.shape[axis]);
            uint64_t index = rest[i] - above * job.shape[axis];
            rest[i] = above;
            from[i] += place(index, job.in_strides[axis], in_shift);
            to[i] += place(index, job.out_strides[axis], out_shift);
            padding[i] = padding[i] || (out_shift != 0 && index >= job.inner);
        }
    }
    // An element past the last has something left over after the slowest axis.
    bits_t bits[RELAYOUT_ITEMS];
    UNROLLED(i, RELAYOUT_ITEMS) {
        bits[i] = 0;
        if (rest[i] == 0 && !padding[i])
            bits[i] = load_element(job.address[ARG_IN] + from[i] * size_of(IN_TYPE), IN_TYPE);
    }
    UNROLLED(i, RELAYOUT_ITEMS) {
        if (rest[i] == 0)
            store_element(job.address[ARG_OUT] + to[i] * size_of(OUT_TYPE), OUT_TYPE,
                          convert(bits[i], IN_TYPE, OUT_TYPE));
    }
}
