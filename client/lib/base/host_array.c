#include "client/lib/base/host_array.h"

#include <string.h>
#include <sys/param.h>

#include "proto/dtype.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "inline data is little-endian");

enum direction { GATHER, SCATTER, ZERO };

static void *(*copy_dense)(void *to, const void *from, size_t size) = memcpy;
static bool has_fast_copy;

void host_set_fast_copy(void *(*copy)(void *to, const void *from, size_t size)) {
    copy_dense = copy;
    has_fast_copy = true;
}

bool host_has_fast_copy(void) {
    return has_fast_copy;
}

struct host_array host_bytes(const void *data, uint64_t size) {
    struct layout bytes = {.ndim = 1, .shape = {size}, .elements = size};
    return (struct host_array){(char *)data, layout_dense_like(&bytes, VKM_U8)};
}

uint64_t host_size(const struct host_array *array) {
    return array->layout.elements * dtype_size(array->layout.dtype);
}

struct layout host_drop_broadcasts(struct host_array *array) {
    struct layout *held = &array->layout;
    struct layout sent = layout_dense_like(held, held->dtype);
    if (held->dense)
        return sent;
    uint64_t stride = 1;
    for (uint32_t axis = held->ndim; axis-- > 0;) {
        bool broadcast =
            held->strides[axis] == 0 && held->shape[axis] > 1 && !layout_packs(held, axis);
        if (broadcast) {
            held->shape[axis] = 1;
            sent.has_strides = true;
        }
        sent.strides[axis] = broadcast ? 0 : stride;
        stride *= held->shape[axis];
    }
    /* Neither can fail: both reach no further than the layout that was resolved before. */
    struct error unused;
    layout_resolve(held, &unused);
    layout_resolve(&sent, &unused);
    return sent;
}

void host_shorten(struct host_array *array, const uint64_t *shape) {
    memcpy(array->layout.shape, shape, array->layout.ndim * sizeof *shape);
    struct error unused;
    layout_resolve(&array->layout, &unused);
}

/* Gives the distance, in elements, from the start of an array to the element at `index`. */
static uint64_t place_of(const struct layout *layout, const uint64_t *index) {
    uint64_t place = 0;
    for (uint32_t axis = 0; axis < layout->ndim; axis++) {
        uint64_t i = index[axis];
        if (layout_packs(layout, axis))
            place += i / layout->pack_lanes * layout->strides[axis] + i % layout->pack_lanes;
        else
            place += i * layout->strides[axis];
    }
    return place;
}

/* Copies `count` elements of `size` bytes. The strides are in bytes too. */
static inline void copy_each(char *to, size_t to_stride, const char *from, size_t from_stride,
                             uint64_t count, size_t size) {
    for (uint64_t i = 0; i < count; i++)
        memcpy(to + i * to_stride, from + i * from_stride, size);
}

/* A constant size lets the compiler turn each memcpy() into one move. */
static void copy_run(char *to, size_t to_stride, const char *from, size_t from_stride,
                     uint64_t count, size_t size) {
    if (to_stride == size && from_stride == size)
        memcpy(to, from, count * size);
    else if (size == sizeof(uint32_t))
        copy_each(to, to_stride, from, from_stride, count, sizeof(uint32_t));
    else if (size == sizeof(uint64_t))
        copy_each(to, to_stride, from, from_stride, count, sizeof(uint64_t));
    else if (size == sizeof(uint16_t))
        copy_each(to, to_stride, from, from_stride, count, sizeof(uint16_t));
    else
        copy_each(to, to_stride, from, from_stride, count, sizeof(uint8_t));
}

/* Visits `count` elements from the `first`, in runs along the last axis, which must exist. */
static void walk(const struct host_array *array, uint64_t first, uint64_t count, char *flat,
                 enum direction direction) {
    static const char zero[sizeof(uint64_t)];
    const struct layout *layout = &array->layout;
    const size_t size = dtype_size(layout->dtype);
    const uint32_t last = layout->ndim - 1;
    const size_t stride = layout_packs(layout, last) ? size : layout->strides[last] * size;

    uint64_t index[VKM_MAX_DIMS] = {0};
    for (uint32_t axis = layout->ndim; axis-- > 0;) {
        index[axis] = first % layout->shape[axis];
        first /= layout->shape[axis];
    }
    for (uint64_t done = 0, run = 0; done < count; done += run) {
        run = MIN(count - done, layout->shape[last] - index[last]);
        if (layout_packs(layout, last))
            run = MIN(run, layout->pack_lanes - index[last] % layout->pack_lanes);
        char *place = array->data + place_of(layout, index) * size;
        if (direction == GATHER)
            copy_run(flat + done * size, size, place, stride, run, size);
        else if (direction == SCATTER)
            copy_run(place, stride, flat + done * size, size, run, size);
        else
            copy_run(place, stride, zero, 0, run, size);

        index[last] += run;
        for (uint32_t axis = last; axis > 0 && index[axis] == layout->shape[axis]; axis--) {
            index[axis] = 0;
            index[axis - 1]++;
        }
    }
}

static void move(const struct host_array *array, uint64_t offset, char *flat, size_t size,
                 enum direction direction) {
    if (size == 0)
        return;
    size_t element = dtype_size(array->layout.dtype);
    if (!array->layout.dense)
        walk(array, offset / element, size / element, flat, direction);
    else if (direction == GATHER)
        copy_dense(flat, array->data + offset, size);
    else
        copy_dense(array->data + offset, flat, size);
}

void host_gather(const struct host_array *array, uint64_t offset, void *to, size_t size) {
    move(array, offset, to, size, GATHER);
}

void host_scatter(const struct host_array *array, uint64_t offset, const void *from, size_t size) {
    move(array, offset, (char *)from, size, SCATTER);
}

/* The padding is itself an array: the unused elements of the packed axis's last group. */
void host_zero_padding(const struct host_array *array) {
    const struct layout *layout = &array->layout;
    uint64_t length = layout->shape[layout->pack_axis];
    if (!layout->pack_lanes || layout->elements == 0 || length % layout->pack_lanes == 0)
        return;
    uint64_t unused = layout->pack_lanes - length % layout->pack_lanes;
    uint64_t first[VKM_MAX_DIMS] = {0};
    first[layout->pack_axis] = length;

    struct host_array padding = *array;
    padding.data += place_of(layout, first) * dtype_size(layout->dtype);
    padding.layout.pack_lanes = 0;
    padding.layout.shape[layout->pack_axis] = unused;
    padding.layout.strides[layout->pack_axis] = 1;
    walk(&padding, 0, layout->elements / length * unused, NULL, ZERO);
}

bool host_overlap(const struct host_array *a, const struct host_array *b) {
    uintptr_t a_start = (uintptr_t)a->data;
    uintptr_t b_start = (uintptr_t)b->data;
    return MAX(a_start, b_start) < MIN(a_start + a->layout.span, b_start + b->layout.span);
}

bool host_same_places(const struct host_array *a, const struct host_array *b) {
    return a->data == b->data && layout_same_places(&a->layout, &b->layout);
}
