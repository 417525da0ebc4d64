/* Checking a caller's tensor, whatever request it is in. */
#ifndef LIB_TENSOR_H
#define LIB_TENSOR_H

#include <vkmill.h>

#include "proto/layout.h"

/* Resolves the layout of a tensor that has memory. */
bool tensor_read_layout(const vkm_tensor *tensor, struct layout *layout, struct error *error);
/* Whether that layout fits where it lies: in the caller's memory, or in a buffer of `client`. */
bool tensor_check_place(const vkm_tensor *tensor, const struct layout *layout,
                        const vkm_client *client, struct error *error);

/* A view's shape and strides. Only the daemon knows its type, so the layout has u8. */
bool tensor_read_view(const vkm_tensor *tensor, struct layout *layout, struct error *error);
bool tensor_check_intermediate(const vkm_tensor *tensor, struct error *error);

#endif
