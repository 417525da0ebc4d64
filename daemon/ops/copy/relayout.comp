// Copies between any two layouts, converting the type. A thread divides each element's index into
// coordinates, and applies both sets of strides. A packed output's padding gets zeroes.
// Accumulators: u32 u64 f64 emulated
#include "shaders/lib/kernel.glsl"
#include "daemon/ops/copy/args.h"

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
    for (uint axis = 0; axis < args.ndim; axis++) {
        uint in_shift = axis == args.in_pack_axis ? args.in_pack_shift : 0;
        uint out_shift = axis == args.out_pack_axis ? args.out_pack_shift : 0;
        UNROLLED(i, RELAYOUT_ITEMS) {
            uint64_t above = quotient(rest[i], args.shape[axis]);
            uint64_t index = rest[i] - above * args.shape[axis];
            rest[i] = above;
            from[i] += place(index, args.in_strides[axis], in_shift);
            to[i] += place(index, args.out_strides[axis], out_shift);
            padding[i] = padding[i] || (out_shift != 0 && index >= args.PACKED_LENGTH);
        }
    }
    // An element past the last has something left over after the slowest axis.
    bits_t bits[RELAYOUT_ITEMS];
    UNROLLED(i, RELAYOUT_ITEMS) {
        bits[i] = 0;
        if (rest[i] == 0 && !padding[i])
            bits[i] = load_element(args.address[ARG_IN] + from[i] * size_of(IN_TYPE), IN_TYPE);
    }
    UNROLLED(i, RELAYOUT_ITEMS) {
        if (rest[i] == 0)
            store_element(args.address[ARG_OUT] + to[i] * size_of(OUT_TYPE), OUT_TYPE,
                          convert(bits[i], IN_TYPE, OUT_TYPE));
    }
}
