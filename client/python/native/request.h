/* Turning the Python form of a request and its tensors (see _native.pyi) into libvkmill's. */
#pragma once

#include "client/python/native/common.h"

struct client;

/* A request points into the Python objects that it was read from, so its owner keeps those. */
struct request {
    vkm_tensor *tensors;
    Py_buffer *views;        /* one for each tensor, to keep its memory in place */
    struct buffer **buffers; /* for each tensor, its resident buffer or NULL */
    Py_ssize_t tensor_count;
    vkm_step *steps;
    Py_ssize_t step_count;
};

/* request_read() fills a zeroed request from two tuples. Free the request even if it fails. */
bool request_read(struct request *request, struct client *client, PyObject *tensors,
                  PyObject *steps);
/* request_free() leaves the request zeroed. */
void request_free(struct request *request);

/* tensor_parse() reads one tensor, which may be a view of one of the `count` at `earlier`. After a
 * success the caller releases `view`, which keeps the tensor's memory in place if it has any. */
bool tensor_parse(struct client *client, PyObject *described, const vkm_tensor *earlier,
                  Py_ssize_t count, vkm_tensor *tensor, Py_buffer *view);
PyObject *tuple_of_lengths(const uint64_t *lengths, uint32_t count);
