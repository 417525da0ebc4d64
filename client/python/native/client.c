#include "client/python/native/client.h"

#include <sys/param.h>

#include "client/python/native/buffer.h"
#include "client/python/native/job.h"
#include "client/python/native/lock.h"

PyObject *client_wrap(vkm_client *handle) {
    struct client *client = (struct client *)PyType_GenericAlloc(client_type, 0);
    if (client)
        client->handle = handle;
    else
        vkm_close(handle);
    return (PyObject *)client;
}

static vkm_client *handle_of(PyObject *self) {
    return ((struct client *)self)->handle;
}

static void destroy(PyObject *self) {
    queue_clear(&((struct client *)self)->queue);
    WITHOUT_GIL(vkm_close(handle_of(self)));
    object_free(self);
}

static PyObject *allocate(PyObject *self, PyObject *args) {
    Py_ssize_t size = 0;
    int shared = 0;
    if (!PyArg_ParseTuple(args, "np", &size, &shared))
        return NULL;
    vkm_buffer *buffer = NULL;
    vkm_status status = WITHOUT_GIL(
        (shared ? binding_alloc_detachable : vkm_buffer_alloc)(handle_of(self), size, &buffer));
    return status == VKM_OK ? buffer_wrap((struct client *)self, buffer) : none_or_raise(status);
}

static PyObject *declare_result(PyObject *self, PyObject *size) {
    uint64_t bytes = PyLong_AsUnsignedLongLong(size);
    if (PyErr_Occurred())
        return NULL;
    vkm_buffer *buffer = NULL;
    vkm_status status = vkm_buffer_declare(handle_of(self), bytes, &buffer);
    return status == VKM_OK ? buffer_wrap((struct client *)self, buffer) : none_or_raise(status);
}

static PyObject *declare_temporary(PyObject *self, PyObject *args) {
    Py_ssize_t size = 0;
    int needs_pages = 0;
    if (!PyArg_ParseTuple(args, "np", &size, &needs_pages))
        return NULL;
    vkm_buffer *buffer = NULL;
    vkm_status status = binding_declare_temporary(handle_of(self), size, needs_pages, &buffer);
    return status == VKM_OK ? buffer_wrap((struct client *)self, buffer) : none_or_raise(status);
}

static PyObject *grow_staging(PyObject *self, PyObject *size) {
    uint64_t bytes = PyLong_AsUnsignedLongLong(size);
    if (PyErr_Occurred())
        return NULL;
    WITHOUT_GIL(binding_grow_staging(handle_of(self), bytes));
    struct client *client = (struct client *)self;
    client->requested_staging_bytes = MAX(client->requested_staging_bytes, bytes);
    return Py_NewRef(Py_None);
}

static PyObject *require_gpu(PyObject *self, PyObject *Py_UNUSED(args)) {
    return none_or_raise(vkm_require_gpu(handle_of(self)));
}

static PyObject *shares(PyObject *self, PyObject *pair) {
    vkm_tensor tensor;
    Py_buffer view;
    if (!tensor_parse((struct client *)self, pair, NULL, 0, &tensor, &view))
        return NULL;
    PyBuffer_Release(&view);
    return PyBool_FromLong(tensor.buffer != NULL);
}

static PyObject *value_of(const vkm_arg *item) {
    switch (item->kind) {
    case VKM_ARG_BOOL:
        return PyBool_FromLong(item->value.u != 0);
    case VKM_ARG_INT:
        return PyLong_FromLongLong(item->value.i);
    case VKM_ARG_UINT:
        return PyLong_FromUnsignedLongLong(item->value.u);
    case VKM_ARG_FLOAT:
        return PyFloat_FromDouble(item->value.f);
    case VKM_ARG_TEXT:
        return text_of(item->value.text);
    default:
        return Py_NewRef(Py_None);
    }
}

static PyObject *query(PyObject *self, PyObject *args) {
    const char *topic = NULL;
    if (!PyArg_ParseTuple(args, "s", &topic))
        return NULL;
    vkm_arg *items = NULL;
    vkm_status status = WITHOUT_GIL(vkm_query(handle_of(self), topic, &items));
    if (status != VKM_OK)
        return none_or_raise(status);
    PyObject *found = PyDict_New();
    for (const vkm_arg *item = items; found && item->kind != VKM_ARG_END; item++) {
        PyObject *value = value_of(item);
        if (!value || PyDict_SetItemString(found, item->name, value) != 0)
            Py_CLEAR(found);
        Py_XDECREF(value);
    }
    vkm_facts_free(items);
    return found;
}

static PyObject *publish(PyObject *self, PyObject *args) {
    const char *name = NULL;
    PyObject *described = NULL;
    const char *logical_type = NULL;
    int replace = 0;
    vkm_tensor tensor;
    Py_buffer view;
    if (!PyArg_ParseTuple(args, "sOzp", &name, &described, &logical_type, &replace) ||
        !tensor_parse((struct client *)self, described, NULL, 0, &tensor, &view))
        return NULL;
    const vkm_arg options[] = {vkm_bool("replace", replace),
                               logical_type ? vkm_text("logical_type", logical_type) : vkm_end(),
                               vkm_end()};
    vkm_status status = WITHOUT_GIL(vkm_publish(handle_of(self), name, &tensor, options));
    PyObject *result = none_or_raise(status);
    PyBuffer_Release(&view);
    return result;
}

static PyObject *wrap_named(PyObject *self, vkm_buffer *handle) {
    PyObject *buffer = buffer_wrap((struct client *)self, handle);
    if (buffer)
        ((struct buffer *)buffer)->is_named = true;
    return buffer;
}

static PyObject *open_named(PyObject *self, PyObject *args) {
    const char *name = NULL;
    if (!PyArg_ParseTuple(args, "s", &name))
        return NULL;
    vkm_tensor tensor;
    uint64_t stamp = 0;
    vkm_status status = WITHOUT_GIL(binding_open_named(handle_of(self), name, &tensor, &stamp));
    if (status != VKM_OK)
        return none_or_raise(status);
    /* The text is copied first, because wrap_named() frees the buffer if it fails. */
    PyObject *logical_type = text_of(vkm_buffer_logical_type(tensor.buffer));
    return Py_BuildValue("NKiNN", wrap_named(self, tensor.buffer), (unsigned long long)stamp,
                         (int)tensor.dtype, logical_type,
                         tuple_of_lengths(tensor.shape, tensor.ndim));
}

static PyObject *open_stamped(PyObject *self, PyObject *args) {
    unsigned long long stamp = 0;
    if (!PyArg_ParseTuple(args, "K", &stamp))
        return NULL;
    vkm_buffer *buffer = NULL;
    vkm_status status = WITHOUT_GIL(binding_open_stamped(handle_of(self), stamp, &buffer));
    return status == VKM_OK ? wrap_named(self, buffer) : none_or_raise(status);
}

static PyObject *remove_named(PyObject *self, PyObject *args) {
    const char *name = NULL;
    if (!PyArg_ParseTuple(args, "s", &name))
        return NULL;
    return none_or_raise(WITHOUT_GIL(vkm_remove_named(handle_of(self), name)));
}

static PyMethodDef methods[] = {
    {"job", job_new, METH_VARARGS, NULL},
    {"declare_temporary", declare_temporary, METH_VARARGS, NULL},
    {"declare_result", declare_result, METH_O, NULL},
    {"grow_staging", grow_staging, METH_O, NULL},
    {"require_gpu", require_gpu, METH_NOARGS, NULL},
    {"allocate", allocate, METH_VARARGS, NULL},
    {"shares", shares, METH_O, NULL},
    {"query", query, METH_VARARGS, NULL},
    {"publish", publish, METH_VARARGS, NULL},
    {"open", open_named, METH_VARARGS, NULL},
    {"open_stamped", open_stamped, METH_VARARGS, NULL},
    {"lock", lock_new, METH_VARARGS, NULL},
    {"remove", remove_named, METH_VARARGS, NULL},
    {0},
};

static PyMemberDef attributes[] = {{"requested_staging_bytes", T_ULONGLONG,
                                    offsetof(struct client, requested_staging_bytes), READONLY,
                                    NULL},
                                   {0}};

PyType_Spec client_spec = {
    .name = "vkmill._native.Client",
    .basicsize = sizeof(struct client),
    .flags = TYPE_FLAGS,
    .slots =
        (PyType_Slot[]){
            {Py_tp_dealloc, destroy}, {Py_tp_methods, methods}, {Py_tp_members, attributes}, {0}},
};
