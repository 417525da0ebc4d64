#include "client/python/native/request.h"

#include "client/python/native/buffer.h"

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

/* Gives the tensor with that index, or NULL with an exception. */
static vkm_tensor *tensor_at(const vkm_tensor *tensors, Py_ssize_t count, PyObject *index) {
    const Py_ssize_t at = PyLong_AsSsize_t(index);
    if (at >= 0 && at < count)
        return (vkm_tensor *)&tensors[at];
    PyErr_SetString(PyExc_IndexError, "the request has no such tensor");
    return NULL;
}

/* A tensor in one of the client's shared buffers names that buffer, and so is not copied. */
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

/* Gives the Buffer that a parsed tensor names, or NULL. */
static struct buffer *tensor_resident_buffer(PyObject *described) {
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

static void *allocate(size_t count, size_t size) {
    void *memory = PyMem_Calloc(count, size);
    if (!memory)
        PyErr_NoMemory();
    return memory;
}

static bool read_option(const char *name, PyObject *value, vkm_arg *arg) {
    const char *text = NULL;
    int overflow = 0;
    if (PyBool_Check(value)) {
        *arg = vkm_bool(name, value == Py_True);
    } else if (PyFloat_Check(value)) {
        *arg = vkm_float(name, PyFloat_AsDouble(value));
    } else if (!PyUnicode_Check(value)) {
        *arg = vkm_int(name, PyLong_AsLongLongAndOverflow(value, &overflow));
        if (overflow)
            *arg = vkm_uint(name, PyLong_AsUnsignedLongLong(value));
    } else if (PyArg_Parse(value, "s", &text)) {
        *arg = vkm_text(name, text);
    }
    return !PyErr_Occurred();
}

/* Appends tensors of that kind, or options for VKM_ARG_END. It gives the new end, or NULL. */
static vkm_arg *append(vkm_arg *end, PyObject *dict, vkm_arg_kind kind,
                       const struct request *request) {
    PyObject *key = NULL, *value = NULL;
    for (Py_ssize_t place = 0; end && PyDict_Next(dict, &place, &key, &value); end++) {
        const char *name = PyUnicode_AsUTF8AndSize(key, NULL);
        if (!name || (kind == VKM_ARG_END && !read_option(name, value, end)))
            return NULL;
        if (kind == VKM_ARG_END)
            continue;
        vkm_tensor *tensor = tensor_at(request->tensors, request->tensor_count, value);
        if (!tensor)
            return NULL;
        *end = kind == VKM_ARG_INPUT ? vkm_input(name, tensor) : vkm_output(name, tensor);
    }
    return end;
}

static bool read_step(PyObject *described, const struct request *request, vkm_step *step) {
    PyObject *options = NULL, *inputs = NULL, *outputs = NULL;
    if (!PyArg_ParseTuple(described, "sO!O!O!", &step->operation, &PyDict_Type, &options,
                          &PyDict_Type, &inputs, &PyDict_Type, &outputs))
        return false;
    vkm_arg *end = allocate(PyDict_Size(options) + PyDict_Size(inputs) + PyDict_Size(outputs) + 1,
                            sizeof *end);
    step->args = end;
    end = append(end, options, VKM_ARG_END, request);
    end = append(end, inputs, VKM_ARG_INPUT, request);
    return append(end, outputs, VKM_ARG_OUTPUT, request) != NULL;
}

bool request_read(struct request *request, struct client *client, PyObject *tensors,
                  PyObject *steps) {
    const Py_ssize_t tensor_count = PyTuple_Size(tensors), step_count = PyTuple_Size(steps);
    request->views = allocate(tensor_count, sizeof *request->views);
    request->tensors = allocate(tensor_count, sizeof *request->tensors);
    request->buffers = allocate(tensor_count, sizeof(struct buffer *));
    request->steps = allocate(step_count, sizeof *request->steps);
    if (!request->views || !request->tensors || !request->buffers || !request->steps)
        return false;
    for (Py_ssize_t i = 0; i < tensor_count; i++, request->tensor_count++) {
        if (!tensor_parse(client, PyTuple_GetItem(tensors, i), request->tensors, i,
                          &request->tensors[i], &request->views[i]))
            return false;
        request->buffers[i] = tensor_resident_buffer(PyTuple_GetItem(tensors, i));
    }
    request->step_count = step_count;
    for (Py_ssize_t i = 0; i < step_count; i++) {
        if (!read_step(PyTuple_GetItem(steps, i), request, &request->steps[i]))
            return false;
    }
    return true;
}

/* Releasing a view can let another thread run, which must then find nothing left to free. */
void request_free(struct request *request) {
    const struct request taken = *request;
    *request = (struct request){0};
    for (Py_ssize_t i = 0; i < taken.tensor_count; i++)
        PyBuffer_Release(&taken.views[i]);
    for (Py_ssize_t i = 0; i < taken.step_count; i++)
        PyMem_Free((void *)taken.steps[i].args);
    PyMem_Free(taken.steps);
    PyMem_Free(taken.tensors);
    PyMem_Free(taken.buffers);
    PyMem_Free(taken.views);
}
