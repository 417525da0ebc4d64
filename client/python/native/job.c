#include "client/python/native/job.h"

#include <poll.h>

#include "client/python/native/buffer.h"

/* A working daemon answers a `cancel` at once, however busy its device is. */
#define HUNG_AFTER_MS 2000
#define POLL_INTERVAL_MS 20

/* One thread waits for a job or abandons it. Another thread may submit it for that one. */
struct job {
    PyObject base;
    struct client *client;
    PyObject *described; /* the tensors and the steps, which hold the buffers; NULL once released */
    struct request request;
    PyObject *shared_outputs; /* a list of the shared buffers that the job writes, or NULL */
    PyObject *origins; /* NULL unless the job is to be queued, and so gets a ticket and no handle */
    struct queue_ticket ticket;
    uint64_t earlier; /* the queue's `appended` when the job was submitted */
    vkm_job *handle;
    bool is_submitting;
    bool has_ended;
    bool is_abandoned;
};

static bool list_shared_outputs(struct job *job) {
    for (Py_ssize_t i = 0; i < job->request.step_count; i++) {
        for (const vkm_arg *arg = job->request.steps[i].args; arg->kind != VKM_ARG_END; arg++) {
            const char *data =
                arg->kind == VKM_ARG_OUTPUT ? vkm_buffer_data(arg->value.output->buffer) : NULL;
            struct buffer *shared = data ? buffer_holding(job->client, data, 1) : NULL;
            if (shared && !job->shared_outputs)
                job->shared_outputs = PyList_New(0);
            if (shared &&
                (!job->shared_outputs || PyList_Append(job->shared_outputs, &shared->base) != 0))
                return false;
        }
    }
    return true;
}

/* A job in shared memory is never queued: its caller could change an array before it is read. */
static bool uses_shared_memory(const struct request *request) {
    for (Py_ssize_t i = 0; i < request->tensor_count; i++) {
        if (vkm_buffer_data(request->tensors[i].buffer))
            return true;
    }
    return false;
}

PyObject *job_new(PyObject *client, PyObject *args) {
    PyObject *tensors = NULL, *steps = NULL, *origins = Py_None;
    if (!PyArg_ParseTuple(args, "O!O!|O", &PyTuple_Type, &tensors, &PyTuple_Type, &steps, &origins))
        return NULL;
    struct job *job = (struct job *)PyType_GenericAlloc(job_type, 0);
    if (!job)
        return NULL;
    job->client = (struct client *)Py_NewRef(client);
    job->described = PyTuple_Pack(2, tensors, steps);
    if (job->described && request_read(&job->request, job->client, tensors, steps) &&
        list_shared_outputs(job)) {
        if (origins != Py_None && binding_queue_depth(job->client->handle) &&
            !uses_shared_memory(&job->request))
            job->origins = Py_NewRef(origins);
        return &job->base;
    }
    Py_DECREF(&job->base);
    return NULL;
}

static Py_ssize_t shared_output_count(const struct job *job) {
    return job->shared_outputs ? PyList_Size(job->shared_outputs) : 0;
}

static struct buffer *shared_output(const struct job *job, Py_ssize_t index) {
    return (struct buffer *)PyList_GetItem(job->shared_outputs, index);
}

static Py_ssize_t detached_output_count(const struct job *job) {
    Py_ssize_t count = 0;
    for (Py_ssize_t i = 0; i < shared_output_count(job); i++)
        count += shared_output(job, i)->is_detached;
    return count;
}

/* The daemon writes to shared memory by itself. Ordinary memory is written only by vkm_wait(), and
 * a resident array is read only by later requests, which take effect after this one. */
static bool writes_caller_memory(const struct job *job) {
    return detached_output_count(job) < shared_output_count(job);
}

/* Other jobs may be waiting for the memory of this one's buffers. */
static void release_arrays(struct job *job) {
    request_free(&job->request);
    Py_CLEAR(job->shared_outputs);
    Py_CLEAR(job->described);
}

static void release(struct job *job) {
    vkm_job *handle = job->handle;
    job->handle = NULL;
    if (job->has_ended)
        vkm_job_free(handle);
    else if (handle)
        WITHOUT_GIL(vkm_job_free(handle));
    release_arrays(job);
}

static bool is_running(const struct job *job) {
    return job->handle && !job->has_ended;
}

static void wait_briefly(struct job *job) {
    vkm_status status = VKM_PENDING;
    if (job->is_submitting)
        WITHOUT_GIL(poll(NULL, 0, POLL_INTERVAL_MS));
    else
        status = WITHOUT_GIL(vkm_wait(job->handle, POLL_INTERVAL_MS));
    job->has_ended = status != VKM_PENDING;
}

static bool may_still_write(const struct job *job) {
    return (job->is_submitting || is_running(job)) && writes_caller_memory(job);
}

/* withdraw() returns once the daemon can no longer write to the caller's arrays. It is written in C
 * so that a second Ctrl-C cannot cut it short. */
static void withdraw(struct job *job) {
    job->is_abandoned = true;
    if (is_running(job))
        WITHOUT_GIL(vkm_cancel(job->handle));
    while (may_still_write(job)) {
        wait_briefly(job);
        bool hangs = may_still_write(job) &&
                     WITHOUT_GIL(binding_daemon_hangs(job->client->handle, HUNG_AFTER_MS));
        for (Py_ssize_t i = 0; hangs && i < shared_output_count(job); i++)
            buffer_detach(shared_output(job, i));
    }
    if (!job->is_submitting)
        release(job);
}

static PyObject *abandon(PyObject *self, PyObject *Py_UNUSED(args)) {
    withdraw((struct job *)self);
    return Py_NewRef(Py_None);
}

static void destroy(PyObject *self) {
    struct job *job = (struct job *)self;
    withdraw(job);
    queued_job_release(job->ticket.job);
    Py_XDECREF(job->origins);
    Py_DECREF(&job->client->base);
    object_free(self);
}

static PyObject *reserve(PyObject *self, PyObject *Py_UNUSED(args)) {
    const struct job *job = (struct job *)self;
    return none_or_raise(WITHOUT_GIL(
        binding_reserve(job->client->handle, job->request.steps, job->request.step_count)));
}

static PyObject *enqueue(struct job *job) {
    job->is_submitting = true;
    bool queued = queue_submit(job->client, &job->request, job->origins, &job->ticket);
    job->is_submitting = false;
    release_arrays(job);
    return queued ? Py_NewRef(Py_None) : NULL;
}

static PyObject *start(struct job *job, bool alone) {
    if (job->is_abandoned || job->is_submitting || job->handle || job->ticket.job)
        return raise_status(VKM_CANCELLED, "the job was abandoned, or submitted before");
    if (job->origins && !alone)
        return enqueue(job);
    vkm_client *client = job->client->handle;
    const vkm_step *steps = job->request.steps;
    const size_t count = job->request.step_count;
    vkm_job *handle = NULL;
    job->earlier = job->client->queue.appended;
    job->is_submitting = true;
    vkm_status status = WITHOUT_GIL(alone ? binding_submit_alone(client, steps, count, &handle)
                                          : vkm_submit(client, steps, count, NULL, &handle));
    if (handle && job->is_abandoned)
        WITHOUT_GIL(vkm_cancel(handle));
    job->handle = handle;
    job->is_submitting = false;
    /* If the job writes in place, the thread that abandoned it is still waiting to release it. */
    if (job->is_abandoned && !writes_caller_memory(job))
        release(job);
    return none_or_raise(status);
}

static PyObject *submit(PyObject *self, PyObject *Py_UNUSED(args)) {
    return start((struct job *)self, false);
}

static PyObject *submit_alone(PyObject *self, PyObject *Py_UNUSED(args)) {
    return start((struct job *)self, true);
}

static PyObject *await_end(PyObject *self, PyObject *timeout) {
    struct job *job = (struct job *)self;
    int timeout_ms = (int)PyLong_AsLong(timeout);
    if (PyErr_Occurred())
        return NULL;
    if (job->ticket.job)
        return bool_or_null(queue_await_ticket(job->client, &job->ticket, timeout_ms));
    vkm_status status = WITHOUT_GIL(vkm_wait(job->handle, timeout_ms));
    if (status == VKM_PENDING)
        return Py_NewRef(Py_False);
    job->has_ended = true;
    /* An operand's failure is the cause of any that this job has. */
    int operands = queue_await_operands(&job->request, job->earlier, timeout_ms);
    if (operands <= 0)
        return bool_or_null(operands);
    if (status != VKM_OK)
        vkm_wait(job->handle, 0); /* This makes the job's error the last error again. */
    PyObject *result = NULL;
    if (status != VKM_OK)
        raise_status(status, vkm_last_error());
    else if (detached_output_count(job) > 0)
        raise_status(VKM_FAILED, "out holds no result: another call was interrupted while the "
                                 "daemon was frozen, and took the same shared array away from it");
    else
        result = Py_NewRef(Py_True);
    release_arrays(job);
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
    {"reserve", reserve, METH_NOARGS, NULL},
    {"submit", submit, METH_NOARGS, NULL},
    {"submit_alone", submit_alone, METH_NOARGS, NULL},
    {"wait", await_end, METH_O, NULL},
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
