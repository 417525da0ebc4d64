/* The Python type Client, which wraps a vkm_client. */
#pragma once

#include "client/python/native/queue.h"

/* The GIL guards a client's fields. Its buffers and jobs each hold a reference to it, so it closes
 * after the last of them. */
struct client {
    PyObject base;
    vkm_client *handle;
    void *shared; /* its shared buffers, as a tsearch() tree in order of address */
    uint64_t requested_staging_bytes; /* the most that its staging was asked to grow for */
    struct queue queue;
};

extern PyType_Spec client_spec;

/* client_wrap() takes over the handle, even if it fails. */
PyObject *client_wrap(vkm_client *handle);
