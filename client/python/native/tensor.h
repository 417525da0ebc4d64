/* From the Python form of a tensor to libvkmill's. */
#ifndef NATIVE_TENSOR_H
#define NATIVE_TENSOR_H

#include "client/python/native/native.h"

/* A view may be of one of the `count` tensors at `earlier`. On success the caller must release
 * `view`, which keeps the tensor's memory in place if it has any. */
bool tensor_parse(struct client *client, PyObject *described, const vkm_tensor *earlier,
                  Py_ssize_t count, vkm_tensor *tensor, Py_buffer *view);

/* The tensor with that index, or NULL with an exception. */
vkm_tensor *tensor_at(const vkm_tensor *tensors, Py_ssize_t count, PyObject *index);

PyObject *tuple_of_lengths(const uint64_t *lengths, uint32_t count);

/* The Buffer that a tensor names, if it has been parsed and names one. */
struct buffer *tensor_resident_buffer(PyObject *described);

#endif
