#include "client/python/native/tensor.h"

struct job {
    PyObject base;
    struct client *client;
    vkm_job *handle;
    PyObject *described; /* holds the buffers */
    Py_buffer *views;    /* hold the memory */
    Py_ssize_t view_count;
    bool has_ended;
};

/* All that is needed only until vkm_submit() returns. */
struct request {
    vkm_tensor *tensors;
    Py_ssize_t tensor_count;
    vkm_step *steps;
    Py_ssize_t step_count;
};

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

static bool read_request(struct job *job, PyObject *steps, struct request *request) {
    job->views = allocate(request->tensor_count, sizeof *job->views);
    request->tensors = allocate(request->tensor_count, sizeof *request->tensors);
    request->steps = allocate(request->step_count, sizeof *request->steps);
    if (!job->views || !request->tensors || !request->steps)
        return false;
    for (Py_ssize_t i = 0; i < request->tensor_count; i++, job->view_count++) {
        if (!tensor_parse(job->client, PyTuple_GetItem(job->described, i), request->tensors, i,
                          &request->tensors[i], &job->views[i]))
            return false;
    }
    for (Py_ssize_t i = 0; i < request->step_count; i++) {
        if (!read_step(PyTuple_GetItem(steps, i), request, &request->steps[i]))
            return false;
    }
    return true;
}

enum action { SUBMIT, SUBMIT_ALONE, RESERVE };

static vkm_status perform(enum action action, struct job *job, const struct request *request) {
    vkm_client *client = job->client->handle;
    if (action == RESERVE)
        return moving_reserve(client, request->steps, request->step_count);
    if (action == SUBMIT_ALONE)
        return moving_submit_alone(client, request->steps, request->step_count, &job->handle);
    return vkm_submit(client, request->steps, request->step_count, NULL, &job->handle);
}

static bool start(enum action action, struct job *job, PyObject *steps) {
    struct request request = {.tensor_count = PyTuple_Size(job->described),
                              .step_count = PyTuple_Size(steps)};
    vkm_status status = VKM_FAILED;
    if (read_request(job, steps, &request)) {
        WITHOUT_GIL(status = perform(action, job, &request));
        if (status != VKM_OK)
            raise_status(status, vkm_last_error());
    }
    for (Py_ssize_t i = 0; request.steps && i < request.step_count; i++)
        PyMem_Free((void *)request.steps[i].args);
    PyMem_Free(request.steps);
    PyMem_Free(request.tensors);
    return status == VKM_OK;
}

static PyObject *make_job(enum action action, PyObject *client, PyObject *args) {
    PyObject *tensors = NULL, *steps = NULL;
    if (!PyArg_ParseTuple(args, "O!O!", &PyTuple_Type, &tensors, &PyTuple_Type, &steps))
        return NULL;
    struct job *job = (struct job *)PyType_GenericAlloc(job_type, 0);
    if (!job)
        return NULL;
    job->client = (struct client *)Py_NewRef(client);
    job->described = Py_NewRef(tensors);
    if (start(action, job, steps))
        return &job->base;
    Py_DECREF(&job->base);
    return NULL;
}

PyObject *job_submit(PyObject *client, PyObject *args) {
    return make_job(SUBMIT, client, args);
}

PyObject *job_submit_alone(PyObject *client, PyObject *args) {
    return make_job(SUBMIT_ALONE, client, args);
}

PyObject *job_reserve(PyObject *client, PyObject *args) {
    PyObject *unstarted = make_job(RESERVE, client, args);
    Py_XDECREF(unstarted);
    return unstarted ? Py_NewRef(Py_None) : NULL;
}

static void withdraw_and_free(vkm_job *handle) {
    vkm_cancel(handle);
    vkm_job_free(handle);
}

static void release(struct job *job) {
    vkm_job *handle = job->handle;
    job->handle = NULL;
    if (job->has_ended)
        vkm_job_free(handle);
    else if (handle)
        WITHOUT_GIL(withdraw_and_free(handle));
    while (job->view_count > 0)
        PyBuffer_Release(&job->views[--job->view_count]);
    Py_CLEAR(job->described);
}

static PyObject *abandon(PyObject *self, PyObject *Py_UNUSED(args)) {
    release((struct job *)self);
    return Py_NewRef(Py_None);
}

static void destroy(PyObject *self) {
    struct job *job = (struct job *)self;
    release(job);
    PyMem_Free(job->views);
    Py_DECREF(&job->client->base);
    object_free(self);
}

static PyObject *await_end(PyObject *self, PyObject *args) {
    struct job *job = (struct job *)self;
    int timeout_ms = 0;
    if (!PyArg_ParseTuple(args, "i", &timeout_ms))
        return NULL;
    vkm_status status;
    WITHOUT_GIL(status = vkm_wait(job->handle, timeout_ms));
    if (status == VKM_PENDING)
        return Py_NewRef(Py_False);
    job->has_ended = true;
    PyObject *result = status == VKM_OK ? Py_NewRef(Py_True) : none_or_raise(status);
    Py_CLEAR(job->described); /* Other jobs may be waiting for the memory of its buffers. */
    return result;
}

static PyObject *true_shape(PyObject *self, PyObject *args) {
    Py_ssize_t step = 0;
    const char *output = NULL;
    uint64_t shape[VKM_MAX_DIMS];
    if (!PyArg_ParseTuple(args, "ns", &step, &output))
        return NULL;
    vkm_status status = vkm_job_shape(((struct job *)self)->handle, step, output, shape);
    return status == VKM_OK ? tuple_of_lengths(shape, VKM_MAX_DIMS) : none_or_raise(status);
}

static PyMethodDef methods[] = {
    {"wait", await_end, METH_VARARGS, NULL},
    {"shape", true_shape, METH_VARARGS, NULL},
    {"abandon", abandon, METH_NOARGS, NULL},
    {0},
};

PyType_Spec job_spec = {
    .name = "vkmill._native.Job",
    .basicsize = sizeof(struct job),
    .flags = TYPE_FLAGS,
    .slots = (PyType_Slot[]){{Py_tp_dealloc, destroy}, {Py_tp_methods, methods}, {0}},
};
