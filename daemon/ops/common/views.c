#include "daemon/ops/common/views.h"

bool view_is_readable(const struct layout *layout) {
    return !layout->pack_lanes && layout->elements > 1 && layout->elements <= UINT32_MAX;
}

uint32_t append_axis(struct dispatch_args *args, uint32_t count, bool may_merge, uint64_t length,
                     uint64_t in_stride, uint64_t out_stride) {
    if (may_merge && count && in_stride == args->in_strides[count - 1] * args->shape[count - 1] &&
        out_stride == args->out_strides[count - 1] * args->shape[count - 1]) {
        args->shape[count - 1] *= length;
        return count;
    }
    args->shape[count] = length;
    args->in_strides[count] = in_stride;
    args->out_strides[count] = out_stride;
    return count + 1;
}

uint32_t view_describe(const struct layout *layout, struct dispatch_args *args) {
    uint32_t count = 0;
    for (uint32_t axis = layout->ndim; axis-- > 0;) {
        if (layout->shape[axis] != 1)
            count = append_axis(args, count, true, layout->shape[axis], layout->strides[axis], 0);
    }
    return count;
}

uint32_t view_find_steps(struct dispatch_args *args) {
    if (args->extent == 1)
        return STEPS_EVEN;
    /* A line starts within the first axis that reaches past `inner`, and may end there too. */
    uint64_t faster = 1;
    uint32_t axis = 0;
    for (; faster * args->shape[axis] <= args->inner; axis++)
        faster *= args->shape[axis];
    args->view_step = args->in_strides[axis] * (args->inner / faster);
    if (faster * args->shape[axis] < args->inner * args->extent)
        return STEPS_UNEVEN;
    return args->view_step == 1 ? STEPS_OF_ONE : STEPS_EVEN;
}

bool view_has_transposed_rows(const struct layout *layout, uint64_t length, uint64_t count) {
    struct dispatch_args axes = {0};
    return view_describe(layout, &axes) > 1 && axes.shape[0] == length && axes.shape[1] >= count &&
           axes.in_strides[1] && axes.in_strides[1] < axes.in_strides[0];
}
