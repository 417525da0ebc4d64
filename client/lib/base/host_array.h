/* Copying an array in the caller's memory to and from its flat form, which is its elements alone,
 * in C order. Only that form goes to the daemon, so an array's gaps cost nothing and are never read
 * or written. Offsets and sizes here count bytes of the flat form, in whole elements. */
#pragma once

#include "proto/layout.h"

/* A description of memory that the caller owns. Its layout is resolved. */
struct host_array {
    char *data;
    struct layout layout;
};

/* host_bytes() describes plain bytes, of which there may be more than a tensor can have. */
struct host_array host_bytes(const void *data, uint64_t size);
uint64_t host_size(const struct host_array *array);

/* host_drop_broadcasts() shortens each broadcast axis to its one element. It returns the layout by
 * which the daemon finds the original tensor within the flat form. */
struct layout host_drop_broadcasts(struct host_array *array);
/* host_shorten() cuts the array down to a shape that fits in it. The array keeps its strides only
 * if the caller gave them. */
void host_shorten(struct host_array *array, const uint64_t *shape);

/* host_gather() copies part of the flat form out of the array, and host_scatter() into it. */
void host_gather(const struct host_array *array, uint64_t offset, void *to, size_t size);
void host_scatter(const struct host_array *array, uint64_t offset, const void *from, size_t size);
/* host_zero_padding() zeroes the unused elements in the last group of a packed axis. */
void host_zero_padding(const struct host_array *array);

/* host_overlap() is true if the arrays' ranges, from first byte to last, have a byte in common. */
bool host_overlap(const struct host_array *a, const struct host_array *b);
/* host_same_places() is true if both arrays put the same elements in the same bytes. */
bool host_same_places(const struct host_array *a, const struct host_array *b);

/* host_set_fast_copy() replaces memcpy() for dense arrays with a faster function, such as Python's,
 * which uses threads. Call it before any client exists. The library then stages larger arrays, and
 * transfers them in larger pieces. */
void host_set_fast_copy(void *(*copy)(void *to, const void *from, size_t size));
bool host_has_fast_copy(void);
