#include "client/python/native/request.h"

#include "client/python/native/tensor.h"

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

/* Appends options, or tensors of that kind. Returns the list's new end, or NULL. */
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
