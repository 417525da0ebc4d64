// Reads a view, which is a strided input of fewer than 2^32 elements, without a copy. The kernel
// computes each element's offset as if the input were dense, so the order of a fold does not depend
// on strides. source_of() then turns that offset into the element's address.

PLAN_CONSTANT(VIEW_AXES, ID_VIEW_AXES, 0); // the axes in args.shape; 0 for a dense input
PLAN_CONSTANT(VIEW_STEPS, ID_VIEW_STEPS, STEPS_UNEVEN);

bool reads_view;
uint64_t view_address, view_step;
#ifdef GENERAL
#define view_length(axis) uint(args.shape[axis])
#define view_stride(axis) args.in_strides[axis]
#else
uint view_lengths[ARG_MAX_DIMS];
// The array has a spare entry. Otherwise glslang would give it the type of args.in_strides, whose
// layout Vulkan forbids in a private array.
uint64_t view_strides[ARG_MAX_DIMS + 1];
#define view_length(axis) view_lengths[axis]
#define view_stride(axis) view_strides[axis]
#endif

// Selects the array at `slot`, and returns the base of its dense offsets, which is 0 for a view.
uint64_t open_array(uint slot) {
    reads_view = VIEW_AXES != 0 && slot == ARG_IN;
    view_address = args.address[slot];
    view_step = VIEW_STEPS == STEPS_OF_ONE ? 1 : args.view_step;
#ifndef GENERAL
    UNROLLED(axis, VIEW_AXES) {
        view_lengths[axis] = uint(args.shape[axis]);
        view_strides[axis] = args.in_strides[axis];
    }
#endif
    return reads_view ? 0 : view_address;
}

uint64_t source_of(uint64_t address, uint type) {
    if (!reads_view)
        return address;
    uint rest = uint(address >> findMSB(size_of(type)));
    uint64_t offset = 0;
    UNROLLED(axis, VIEW_AXES) {
        uint above = axis + 1 < VIEW_AXES ? rest / view_length(axis) : 0;
        offset += (rest - above * view_length(axis)) * view_stride(axis);
        rest = above;
    }
    return view_address + offset * size_of(type);
}

// True if each aligned chunk of the dense form is also an aligned chunk of the view.
bool view_has_chunks(uint type) {
    uint misalignment = view_length(0) | uint(view_address) / size_of(type);
    UNROLLED(axis, VIEW_AXES) misalignment |= axis == 0 ? 0 : uint(view_stride(axis));
    return VIEW_STEPS != STEPS_EVEN && view_stride(0) == 1 && misalignment % CHUNK == 0;
}
