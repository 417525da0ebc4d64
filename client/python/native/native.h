/* vkmill._native: libvkmill's handles as Python objects. ../vkmill/_native.pyi has the interface.
 * Every call that can wait lets go of the GIL. */
#ifndef NATIVE_NATIVE_H
#define NATIVE_NATIVE_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include <vkmill.h>

#include "client/lib/moving.h"

#define WITHOUT_GIL(statement)                                                                     \
    do {                                                                                           \
        PyThreadState *saved = PyEval_SaveThread();                                                \
        statement;                                                                                 \
        PyEval_RestoreThread(saved);                                                               \
    } while (0)

#define TYPE_FLAGS (Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION)

#define QUEUE_SIGNATURES 1024

/* A client's part of queue.h. It starts as zeroes. */
struct queue_state {
    uint64_t appended;              /* jobs, since the start */
    struct queued *oldest, *latest; /* of the jobs that have not ended */
    size_t count;
    size_t resident_bytes; /* of all the client's resident buffers */
    /* Forms of request that the daemon has accepted, and beside how many of those bytes. */
    struct accepted {
        uint64_t signature;
        size_t resident_bytes;
    } accepted[QUEUE_SIGNATURES];
};

/* Buffers and jobs each hold a reference to their client, so it closes after the last of them. */
struct client {
    PyObject base;
    vkm_client *handle;
    void *shared;          /* its shared buffers, as a tsearch() tree in order of address */
    uint64_t staged_bytes; /* the most that its staging was asked to grow for */
    struct queue_state queue;
};

struct buffer {
    PyObject base;
    struct client *client;
    vkm_buffer *handle;
    char *data; /* NULL unless it is shared */
    size_t size;
    bool is_detached; /* It was shared, and its memory is now out of the daemon's reach. */
    bool is_named;
    /* The queued jobs that make it and that last change it, until they are known to have succeeded.
     */
    struct queued *maker, *writer;
};

extern PyType_Spec client_spec, buffer_spec, job_spec, permit_spec;
extern PyTypeObject *client_type, *buffer_type, *job_type, *permit_type;

/* Raises what that function of vkmill._errors makes of the arguments, which it takes over and which
 * may be NULL. Returns NULL. */
PyObject *raise_from(const char *function, PyObject *arguments);
/* Raises the exception for the status, and returns NULL. */
PyObject *raise_status(vkm_status status, const char *sentence);
/* None, or else raises the latest call's error. */
PyObject *none_or_raise(vkm_status status);
/* True or False for 1 or 0, and NULL for -1. */
PyObject *truth_or_null(int result);
PyObject *text_of(const char *utf8);
/* The last part of every destructor. */
void object_free(PyObject *object);

/* These two take over the handle, also when they fail. */
PyObject *client_wrap(vkm_client *handle);
PyObject *buffer_wrap(struct client *client, vkm_buffer *handle);
/* The client's shared buffer that holds all of these bytes, or NULL. */
struct buffer *buffer_holding(struct client *client, const char *data, size_t size);
/* buffer_detach() makes ordinary memory of a shared buffer, if there is memory for a copy. */
void buffer_detach(struct buffer *buffer);

/* These are methods of a client or functions of the module. */
PyObject *job_new(PyObject *client, PyObject *args);
PyObject *permit_new(PyObject *module, PyObject *args);
PyObject *dlpack_relabel_bfloat16(PyObject *module, PyObject *capsule);

#endif
