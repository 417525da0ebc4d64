#include "array.h"

#include <stdlib.h>
#include <string.h>

enum {
    GUARD_BYTES = 256,       /* wider than any vector store, and a multiple of any alignment */
    SPREAD_BYTES = 17 << 20, /* more than a message holds */
};

static bool is_packed(const vkm_tensor *tensor, uint32_t d) {
    return tensor->pack_lanes && (int)d == tensor->pack_axis;
}

/* How many strides the axis takes. */
static uint64_t steps(const vkm_tensor *tensor, uint32_t d) {
    uint64_t lanes = is_packed(tensor, d) ? tensor->pack_lanes : 1;
    return (tensor->shape[d] + lanes - 1) / lanes;
}

static void swap(uint32_t *a, uint32_t *b) {
    uint32_t kept = *a;
    *a = *b;
    *b = kept;
}

static void choose_strides(vkm_tensor *tensor, enum layout layout, struct random *random) {
    uint32_t ndim = tensor->ndim;
    uint32_t order[VKM_MAX_DIMS] = {0, 1, 2, 3, 4, 5, 6, 7}; /* outermost first */
    if (ndim == 0)
        return;
    uint32_t chosen = (uint32_t)random_below(random, ndim);
    if (layout >= PACKED4 && layout <= IMAGE8) {
        tensor->pack_axis = (int16_t)chosen;
        tensor->pack_lanes = layout == PACKED4 || layout == IMAGE4 ? 4 : 8;
    }
    if (layout != DENSE && layout != PACKED4 && layout != PACKED8)
        tensor->flags = VKM_TENSOR_STRIDED;
    if (layout == PERMUTED || layout == IMAGE4 || layout == IMAGE8)
        swap(&order[chosen], &order[(chosen + 1) % ndim]);
    for (uint32_t d = 2; layout == PERMUTED && d < ndim; d++)
        swap(&order[d], &order[random_below(random, d + 1)]);

    uint64_t stride = tensor->pack_lanes ? tensor->pack_lanes : 1;
    for (uint32_t i = ndim; i-- > 0;) {
        uint32_t d = order[i];
        if (layout == BROADCAST && d == chosen)
            continue;
        if (layout == GAPS && (d == chosen || one_in(random, 3)))
            stride += random_between(random, 1, 3);
        if (layout == SPREAD && d == 0 && tensor->shape[0] > 1)
            stride += SPREAD_BYTES / vkm_dtype_size(tensor->dtype) / (tensor->shape[0] - 1);
        tensor->strides[d] = stride;
        stride *= steps(tensor, d) ? steps(tensor, d) : 1;
    }
}

static uint64_t span_bytes(const struct array *array) {
    const vkm_tensor *tensor = &array->tensor;
    if (array->count == 0)
        return 0;
    uint64_t span = tensor->pack_lanes ? tensor->pack_lanes : 1;
    for (uint32_t d = 0; d < tensor->ndim; d++)
        span += (steps(tensor, d) - 1) * tensor->strides[d];
    return span * vkm_dtype_size(tensor->dtype);
}

/* Where an element lies in `bytes`, and how many bytes of padding lanes come right after it. */
static uint64_t locate(const struct array *array, uint64_t index, size_t size, uint64_t *padding) {
    const vkm_tensor *tensor = &array->tensor;
    uint64_t at = 0, lanes = tensor->pack_lanes;
    *padding = 0;
    for (uint32_t d = tensor->ndim; d-- > 0;) {
        uint64_t c = index % tensor->shape[d];
        index /= tensor->shape[d];
        if (!is_packed(tensor, d)) {
            at += c * tensor->strides[d];
            continue;
        }
        at += c / lanes * tensor->strides[d] + c % lanes;
        if (c == tensor->shape[d] - 1)
            *padding = (lanes - 1 - c % lanes) * size;
    }
    return array->start + at * size;
}

static bool is_dense(const struct array *array) {
    return !array->tensor.flags && !array->tensor.pack_lanes;
}

void *array_elements(const struct array *array) {
    size_t size = vkm_dtype_size(array->tensor.dtype);
    uint8_t *elements = allocate(array->count, size);
    if (is_dense(array))
        return memcpy(elements, array->bytes + array->start, array->count * size);
    for (uint64_t i = 0, padding; i < array->count; i++)
        memcpy(elements + i * size, array->bytes + locate(array, i, size, &padding), size);
    return elements;
}

static void scatter(const struct array *array, uint8_t *bytes, const uint8_t *elements,
                    int padding_byte) {
    size_t size = vkm_dtype_size(array->tensor.dtype);
    if (is_dense(array)) {
        memcpy(bytes + array->start, elements, array->count * size);
        return;
    }
    for (uint64_t i = 0, padding; i < array->count; i++) {
        uint8_t *element = bytes + locate(array, i, size, &padding);
        memcpy(element, elements + i * size, size);
        memset(element + size, padding_byte, padding);
    }
}

bool array_create(struct run *run, struct array *array, vkm_dtype type, const struct shape *shape,
                  struct place place, const void *elements, struct random *random) {
    vkm_tensor *tensor = &array->tensor;
    *array = (struct array){.tensor = shape_tensor(shape, type),
                            .count = shape_count(shape),
                            .start = GUARD_BYTES + place.skew * vkm_dtype_size(type)};
    choose_strides(tensor, place.layout, random);
    array->size = array->start + span_bytes(array) + GUARD_BYTES;

    int filler = elements && is_float(type) ? NAN_BYTE : POISON;
    array->bytes = memset(allocate(array->size, 1), filler, array->size);
    if (elements)
        scatter(array, array->bytes, elements, filler);
    array->before = memcpy(allocate(array->size, 1), array->bytes, array->size);
    if (place.memory == ORDINARY) {
        tensor->data = array->bytes + array->start;
        return true;
    }
    tensor->offset = array->start;
    bool shared = place.memory == SHARED && run->door->shares;
    return succeeds(run, (shared ? vkm_buffer_alloc_shared
                                 : vkm_buffer_alloc)(run->client, array->size, &tensor->buffer)) &&
           array_store(run, array);
}

void array_shorten(struct array *array, uint64_t length) {
    if (array->count)
        array->count = array->count / array->tensor.shape[0] * length;
    array->tensor.shape[0] = length;
}

void array_free(struct array *array) {
    vkm_buffer_free(array->tensor.buffer);
    free(array->bytes);
    free(array->before);
}

/* A shared buffer's bytes go by its pointer, which must show what a job has written. */
bool array_store(struct run *run, const struct array *array) {
    vkm_buffer *buffer = array->tensor.buffer;
    void *shared = buffer ? vkm_buffer_data(buffer) : NULL;
    if (shared)
        memcpy(shared, array->before, array->size);
    return !buffer || shared ||
           succeeds(run, vkm_buffer_write(buffer, 0, array->before, array->size));
}

bool array_fetch(struct run *run, struct array *array) {
    vkm_buffer *buffer = array->tensor.buffer;
    const void *shared = buffer ? vkm_buffer_data(buffer) : NULL;
    if (shared)
        memcpy(array->bytes, shared, array->size);
    return !buffer || shared ||
           succeeds(run, vkm_buffer_read(buffer, 0, array->bytes, array->size));
}

bool array_check_input(struct run *run, struct array *array) {
    return array_fetch(run, array) &&
           same_bytes(run, array->bytes, array->before, array->size, "an input changed");
}

bool array_check_output(struct run *run, struct array *array) {
    if (!array_fetch(run, array))
        return false;
    void *elements = array_elements(array);
    scatter(array, array->before, elements, 0);
    free(elements);
    return same_bytes(run, array->bytes, array->before, array->size,
                      "a guard, gap or padding lane of the output is wrong");
}
