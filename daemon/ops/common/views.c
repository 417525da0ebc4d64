#include "daemon/ops/common/views.h"

bool view_is_readable(const struct layout *layout) {
    return !layout->pack_lanes && layout->elements > 1 && layout->elements <= UINT32_MAX;
}

uint32_t view_describe(const struct layout *layout, struct dispatch_args *record) {
    uint32_t count = 0;
    for (uint32_t axis = layout->ndim; axis-- > 0;) {
        uint64_t length = layout->shape[axis], stride = layout->strides[axis];
        if (length == 1)
            continue;
        if (count && stride == record->in_strides[count - 1] * record->shape[count - 1]) {
            record->shape[count - 1] *= length;
            continue;
        }
        record->in_strides[count] = stride;
        record->shape[count++] = length;
    }
    return count;
}

uint32_t view_find_steps(struct dispatch_args *record) {
    if (record->extent == 1)
        return STEPS_EVEN;
    /* A line starts within the first axis that reaches past `inner`, and may end there too. */
    uint64_t faster = 1;
    uint32_t axis = 0;
    for (; faster * record->shape[axis] <= record->inner; axis++)
        faster *= record->shape[axis];
    record->view_step = record->in_strides[axis] * (record->inner / faster);
    if (faster * record->shape[axis] < record->inner * record->extent)
        return STEPS_UNEVEN;
    return record->view_step == 1 ? STEPS_OF_ONE : STEPS_EVEN;
}

bool view_has_transposed_rows(const struct layout *layout, uint64_t length, uint64_t count) {
    struct dispatch_args axes = {0};
    return view_describe(layout, &axes) > 1 && axes.shape[0] == length && axes.shape[1] >= count &&
           axes.in_strides[1] && axes.in_strides[1] < axes.in_strides[0];
}
