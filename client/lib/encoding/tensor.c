#include "client/lib/encoding/tensor.h"

#include <inttypes.h>
#include <string.h>

#include "proto/containers.h"

#define KNOWN_FLAGS                                                                                \
    (VKM_TENSOR_STRIDED | VKM_TENSOR_INTERMEDIATE | VKM_TENSOR_VIEW | VKM_TENSOR_NEW)

bool buffer_check_range(const vkm_buffer *buffer, uint64_t offset, uint64_t size,
                        struct error *error) {
    if (offset <= buffer->size && size <= buffer->size - offset)
        return true;
    return BAD(error,
               "%" PRIu64 " bytes at offset %" PRIu64 " reach past a buffer of %" PRIu64 " bytes",
               size, offset, buffer->size);
}

static bool check_unused_bits(const vkm_tensor *tensor, struct error *error) {
    if (tensor->flags & ~KNOWN_FLAGS)
        return BAD(error, "flags 0x%" PRIx32 " are unknown to this library",
                   tensor->flags & ~KNOWN_FLAGS);
    for (size_t i = 0; i < COUNT(tensor->reserved); i++) {
        if (tensor->reserved[i])
            return BAD(error, "reserved is not zero: start a tensor from zeroes");
    }
    return true;
}

/* Strides without their flag would silently give a wrong answer, unless they are C order's. */
static bool check_strides_are_used(const vkm_tensor *tensor, const struct layout *layout,
                                   struct error *error) {
    for (uint32_t axis = 0; axis < layout->ndim && layout->elements > 0; axis++) {
        uint64_t stride = tensor->strides[axis];
        if (stride && layout->shape[axis] > 1 && stride != layout->strides[axis])
            return BAD(error, "strides are set, but flags lacks VKM_TENSOR_STRIDED");
    }
    return true;
}

static bool read_as(vkm_dtype dtype, const vkm_tensor *tensor, struct layout *layout,
                    struct error *error) {
    layout->dtype = dtype;
    layout->ndim = tensor->ndim;
    layout->has_strides = tensor->flags & VKM_TENSOR_STRIDED;
    layout->pack_axis = tensor->pack_axis;
    layout->pack_lanes = tensor->pack_lanes;
    layout->varying = 0;
    memcpy(layout->shape, tensor->shape, sizeof layout->shape);
    memcpy(layout->strides, tensor->strides, sizeof layout->strides);
    return check_unused_bits(tensor, error) && layout_resolve(layout, error) &&
           check_strides_are_used(tensor, layout, error);
}

bool tensor_read_layout(const vkm_tensor *tensor, struct layout *layout, struct error *error) {
    if (tensor->flags & (VKM_TENSOR_INTERMEDIATE | VKM_TENSOR_VIEW))
        return BAD(error, "an intermediate or a view exists only within a request's steps");
    return read_as(tensor->dtype, tensor, layout, error);
}

static bool check_buffer(const vkm_tensor *tensor, const struct layout *layout,
                         const vkm_client *client, struct error *error) {
    if (tensor->data)
        return BAD(error, "both data and buffer are set");
    if (tensor->buffer->client != client)
        return FAIL(error, VKM_BAD_HANDLE, "the buffer belongs to another client");
    return buffer_check_range(tensor->buffer, tensor->offset, layout->span, error);
}

bool tensor_check_memory(const vkm_tensor *tensor, const struct layout *layout,
                         const vkm_client *client, struct error *error) {
    if (tensor->buffer)
        return check_buffer(tensor, layout, client, error);
    if (!tensor->data && layout->elements > 0)
        return BAD(error, "data and buffer are both NULL");
    if (tensor->offset)
        return BAD(error, "offset is set, but there is no buffer");
    if (layout->span > UINTPTR_MAX - (uintptr_t)tensor->data)
        return BAD(error, "the array reaches past the end of memory");
    return true;
}

bool tensor_read_view(const vkm_tensor *tensor, struct layout *layout, struct error *error) {
    if (tensor->dtype != VKM_NO_DTYPE || tensor->buffer || tensor->pack_lanes)
        return BAD(error, "a view has no dtype, buffer or packing of its own");
    return read_as(VKM_U8, tensor, layout, error);
}

bool tensor_check_intermediate(const vkm_tensor *tensor, struct error *error) {
    if (tensor->data || tensor->buffer)
        return BAD(error, "an intermediate has no data or buffer");
    if (tensor->offset || tensor->pack_lanes || tensor->flags & VKM_TENSOR_STRIDED)
        return BAD(error, "an intermediate has no offset, strides or packing; see vkm_view()");
    return check_unused_bits(tensor, error);
}
