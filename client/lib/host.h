/* An array in the caller's memory. It travels as its elements alone, in C order, so its gaps cost
 * nothing and are never read or written. Offsets and sizes here count bytes of that form, and are
 * multiples of the element size. */
#ifndef LIB_HOST_H
#define LIB_HOST_H

#include "proto/layout.h"

struct host_array {
    char *data;
    struct layout layout; /* resolved */
};

/* Plain bytes, of any number. */
struct host_array host_bytes(const void *data, uint64_t size);
uint64_t host_size(const struct host_array *array);

/* Shortens each broadcast axis to its one element. Returns the layout in which the daemon finds the
 * original tensor within the bytes that travel. */
struct layout host_compact(struct host_array *array);

/* Cuts the array down to a shape that fits in it. Only strides that the caller gave are kept. */
void host_shorten(struct host_array *array, const uint64_t *shape);

/* For a binding that copies faster than memcpy(), as Python's does with threads. Before any client
 * exists, it may have dense arrays copied by its function. Larger arrays then suit staging, and
 * larger pieces a transfer. */
void host_copy_by(void *(*copy)(void *to, const void *from, size_t size));
bool host_copies_fast(void);

void host_gather(const struct host_array *array, uint64_t offset, void *to, size_t size);
void host_scatter(const struct host_array *array, uint64_t offset, const void *from, size_t size);
void host_zero_padding(const struct host_array *array);

/* Whether the ranges from the first byte to the last have any in common. */
bool host_overlap(const struct host_array *a, const struct host_array *b);
bool host_same_places(const struct host_array *a, const struct host_array *b);

#endif
