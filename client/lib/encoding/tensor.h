/* Checking a caller's tensor, and the buffer that it may name, whatever request it is in. */
#pragma once

#include "client/lib/base/handles.h"
#include "proto/layout.h"

bool buffer_check_range(const vkm_buffer *buffer, uint64_t offset, uint64_t size,
                        struct error *error);

/* tensor_read_layout() checks and resolves the layout of a tensor that has memory. */
bool tensor_read_layout(const vkm_tensor *tensor, struct layout *layout, struct error *error);
/* tensor_check_memory() checks that a tensor with that layout fits where it lies: in the caller's
 * memory, or in a buffer of this client. */
bool tensor_check_memory(const vkm_tensor *tensor, const struct layout *layout,
                         const vkm_client *client, struct error *error);

/* tensor_read_view() resolves a view's shape and strides. Only the daemon knows a view's type, so
 * the layout has u8. */
bool tensor_read_view(const vkm_tensor *tensor, struct layout *layout, struct error *error);
bool tensor_check_intermediate(const vkm_tensor *tensor, struct error *error);
