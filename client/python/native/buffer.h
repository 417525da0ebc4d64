/* The Python type Buffer, which wraps a resident or shared vkm_buffer. */
#pragma once

#include "client/python/native/client.h"

/* The GIL guards a buffer's fields. */
struct buffer {
    PyObject base;
    struct client *client;
    vkm_buffer *handle;
    char *data; /* NULL unless the buffer is shared */
    size_t size;
    bool is_detached; /* The buffer was shared, and its memory is out of the daemon's reach. */
    bool is_named;
    /* The queued jobs that create the buffer and last write it, until each is seen to succeed. */
    struct queued_job *creator, *writer;
};

extern PyType_Spec buffer_spec;

/* buffer_wrap() takes over the handle, even if it fails. */
PyObject *buffer_wrap(struct client *client, vkm_buffer *handle);
/* buffer_holding() gives the client's shared buffer that holds all of these bytes, or NULL. */
struct buffer *buffer_holding(struct client *client, const char *data, size_t size);
/* buffer_detach() makes ordinary memory of a shared buffer, if there is memory for a copy. */
void buffer_detach(struct buffer *buffer);
