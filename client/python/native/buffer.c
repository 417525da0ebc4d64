#include "client/python/native/buffer.h"

#include <search.h>

/* Ranges that overlap compare as equal. The ranges in a tree never overlap. */
static int compare_ranges(const void *left, const void *right) {
    const struct buffer *a = left, *b = right;
    if ((uintptr_t)a->data + a->size <= (uintptr_t)b->data)
        return -1;
    return (uintptr_t)b->data + b->size <= (uintptr_t)a->data;
}

static bool is_in_tree(const struct buffer *buffer) {
    return buffer->data && buffer->size > 0 && !buffer->is_detached;
}

struct buffer *buffer_holding(struct client *client, const char *data, size_t size) {
    const struct buffer first_byte = {.data = (char *)data, .size = 1};
    struct buffer **found = tfind(&first_byte, &client->shared, compare_ranges);
    return found && size <= (*found)->size - (size_t)(data - (*found)->data) ? *found : NULL;
}

/* buffer_detach() keeps the GIL, which guards the tree and `is_detached`. */
void buffer_detach(struct buffer *buffer) {
    if (!is_in_tree(buffer) || !binding_detach(buffer->handle))
        return;
    tdelete(buffer, &buffer->client->shared, compare_ranges);
    buffer->is_detached = true;
}

PyObject *buffer_wrap(struct client *client, vkm_buffer *handle) {
    struct buffer *buffer = (struct buffer *)PyType_GenericAlloc(buffer_type, 0);
    if (!buffer) {
        vkm_buffer_free(handle);
        return NULL;
    }
    buffer->client = (struct client *)Py_NewRef(&client->base);
    buffer->handle = handle;
    buffer->data = vkm_buffer_data(handle);
    buffer->size = vkm_buffer_size(handle);
    client->queue.resident_bytes += buffer->data ? 0 : buffer->size;
    if (is_in_tree(buffer) && !tsearch(buffer, &client->shared, compare_ranges)) {
        Py_DECREF(&buffer->base);
        return PyErr_NoMemory();
    }
    return &buffer->base;
}

static void destroy(PyObject *self) {
    struct buffer *buffer = (struct buffer *)self;
    if (is_in_tree(buffer))
        tdelete(buffer, &buffer->client->shared, compare_ranges);
    buffer->client->queue.resident_bytes -= buffer->data ? 0 : buffer->size;
    queued_job_release(buffer->creator);
    queued_job_release(buffer->writer);
    WITHOUT_GIL(vkm_buffer_free(buffer->handle));
    Py_DECREF(&buffer->client->base);
    object_free(self);
}

static int export_bytes(PyObject *self, Py_buffer *view, int flags) {
    const struct buffer *buffer = (struct buffer *)self;
    if (buffer->data)
        return PyBuffer_FillInfo(view, self, buffer->data, (Py_ssize_t)buffer->size, 0, flags);
    view->obj = NULL;
    PyErr_SetString(PyExc_BufferError, "the buffer is on the device");
    return -1;
}

static PyObject *move_bytes(PyObject *self, PyObject *args, bool upload) {
    vkm_buffer *handle = ((struct buffer *)self)->handle;
    unsigned long long offset = 0;
    Py_buffer view;
    int is_result = 0;
    if (!PyArg_ParseTuple(args, upload ? "Ky*" : "Kw*p", &offset, &view, &is_result))
        return NULL;
    vkm_status status =
        WITHOUT_GIL(upload ? vkm_buffer_write(handle, offset, view.buf, view.len)
                           : binding_read(handle, offset, view.buf, view.len, is_result));
    PyObject *result = none_or_raise(status);
    PyBuffer_Release(&view);
    return result;
}

static PyObject *write_bytes(PyObject *self, PyObject *args) {
    return move_bytes(self, args, true);
}

static PyObject *read_bytes(PyObject *self, PyObject *args) {
    return move_bytes(self, args, false);
}

static PyObject *latest_job(PyObject *self, PyObject *Py_UNUSED(args)) {
    return PyLong_FromUnsignedLongLong(((struct buffer *)self)->client->queue.appended);
}

static PyObject *await_writers(PyObject *self, PyObject *args) {
    unsigned long long latest = 0;
    int timeout_ms = 0;
    return PyArg_ParseTuple(args, "Ki", &latest, &timeout_ms)
               ? bool_or_null(queue_await_buffer((struct buffer *)self, latest, timeout_ms))
               : NULL;
}

static PyMethodDef methods[] = {
    {"latest_job", latest_job, METH_NOARGS, NULL},
    {"wait", await_writers, METH_VARARGS, NULL},
    {"write", write_bytes, METH_VARARGS, NULL},
    {"read", read_bytes, METH_VARARGS, NULL},
    {0},
};

static PyMemberDef attributes[] = {
    {"client", T_OBJECT_EX, offsetof(struct buffer, client), READONLY, NULL}, {0}};

PyType_Spec buffer_spec = {
    .name = "vkmill._native.Buffer",
    .basicsize = sizeof(struct buffer),
    .flags = TYPE_FLAGS,
    .slots = (PyType_Slot[]){{Py_tp_dealloc, destroy},
                             {Py_bf_getbuffer, export_bytes},
                             {Py_tp_methods, methods},
                             {Py_tp_members, attributes},
                             {0}},
};
