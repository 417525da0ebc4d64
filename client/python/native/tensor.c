#include "client/python/native/tensor.h"

static bool check_ndim(Py_ssize_t ndim) {
    char sentence[80];
    if (ndim <= VKM_MAX_DIMS)
        return true;
    snprintf(sentence, sizeof sentence, "an array has %zd dimensions, and the most is %d", ndim,
             VKM_MAX_DIMS);
    raise_status(VKM_BAD_ARGUMENT, sentence);
    return false;
}

static bool read_lengths(PyObject *tuple, uint64_t lengths[VKM_MAX_DIMS], uint32_t *count) {
    const Py_ssize_t size = PyTuple_Size(tuple);
    if (size < 0 || !check_ndim(size))
        return false;
    for (Py_ssize_t i = 0; i < size; i++)
        lengths[i] = PyLong_AsUnsignedLongLong(PyTuple_GetItem(tuple, i));
    *count = size;
    return !PyErr_Occurred();
}

PyObject *tuple_of_lengths(const uint64_t *lengths, uint32_t count) {
    PyObject *tuple = PyTuple_New(count);
    for (uint32_t i = 0; tuple && i < count; i++) {
        PyObject *length = PyLong_FromUnsignedLongLong(lengths[i]);
        if (!length || PyTuple_SetItem(tuple, i, length) != 0)
            Py_CLEAR(tuple);
    }
    return tuple;
}

vkm_tensor *tensor_at(const vkm_tensor *tensors, Py_ssize_t count, PyObject *index) {
    const Py_ssize_t at = PyLong_AsSsize_t(index);
    if (at >= 0 && at < count)
        return (vkm_tensor *)&tensors[at];
    PyErr_SetString(PyExc_IndexError, "the request has no such tensor");
    return NULL;
}

/* Memory that lies in one of the client's shared buffers is named by that, and so is not copied. */
static bool place_in_memory(struct client *client, const Py_buffer *view, vkm_tensor *tensor) {
    if (!check_ndim(view->ndim))
        return false;
    const bool dense = PyBuffer_IsContiguous(view, 'C');
    bool fits = (size_t)view->itemsize == vkm_dtype_size(tensor->dtype);
    size_t span = view->itemsize;
    tensor->ndim = view->ndim;
    tensor->flags = dense ? 0 : VKM_TENSOR_STRIDED;
    for (int axis = 0; fits && axis < view->ndim; axis++) {
        tensor->shape[axis] = view->shape[axis];
        if (dense || view->shape[axis] <= 1)
            continue;
        fits = view->strides[axis] >= 0 && view->strides[axis] % view->itemsize == 0;
        tensor->strides[axis] = view->strides[axis] / view->itemsize;
        span += (view->shape[axis] - 1) * view->strides[axis];
    }
    if (!fits) {
        raise_status(VKM_BAD_ARGUMENT, "an array's strides or element size do not suit its type");
        return false;
    }
    const struct buffer *shared =
        buffer_holding(client, view->buf, dense ? (size_t)view->len : span);
    if (shared) {
        tensor->buffer = shared->handle;
        tensor->offset = (char *)view->buf - shared->data;
    } else {
        tensor->data = view->buf;
    }
    return true;
}

static bool place_on_device(PyObject *source, PyObject *shape, PyObject *strides, uint64_t offset,
                            const vkm_tensor *earlier, Py_ssize_t count, vkm_tensor *tensor) {
    if (!read_lengths(shape, tensor->shape, &tensor->ndim))
        return false;
    if (Py_TYPE(source) == buffer_type) {
        tensor->buffer = ((struct buffer *)source)->handle;
    } else {
        const vkm_tensor *viewed = tensor_at(earlier, count, source);
        if (!viewed)
            return false;
        *tensor = vkm_view(viewed, tensor->ndim, tensor->shape);
    }
    tensor->offset = offset;
    if (strides == Py_None)
        return true;
    tensor->flags |= VKM_TENSOR_STRIDED;
    return read_lengths(strides, tensor->strides, &(uint32_t){0});
}

struct buffer *tensor_resident_buffer(PyObject *described) {
    PyObject *source = described == Py_None ? NULL : PyTuple_GetItem(described, 1);
    return source && Py_TYPE(source) == buffer_type ? (struct buffer *)source : NULL;
}

bool tensor_parse(struct client *client, PyObject *described, const vkm_tensor *earlier,
                  Py_ssize_t count, vkm_tensor *tensor, Py_buffer *view) {
    view->obj = NULL;
    if (described == Py_None) {
        *tensor = vkm_intermediate();
        return true;
    }
    int dtype = 0;
    PyObject *source = NULL, *shape = NULL, *strides = Py_None;
    unsigned long long offset = 0;
    int is_new = 0;
    if (!PyArg_ParseTuple(described, "iO|OOKp", &dtype, &source, &shape, &strides, &offset,
                          &is_new))
        return false;
    *tensor = (vkm_tensor){.dtype = dtype, .flags = is_new ? VKM_TENSOR_NEW : 0};
    if (shape)
        return place_on_device(source, shape, strides, offset, earlier, count, tensor);
    /* With no format asked for, NumPy also exports types that have none, such as bfloat16. */
    if (PyObject_GetBuffer(source, view, PyBUF_STRIDES) != 0)
        return false;
    if (place_in_memory(client, view, tensor))
        return true;
    PyBuffer_Release(view);
    return false;
}
