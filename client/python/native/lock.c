#include "client/python/native/lock.h"

#include "client/python/native/client.h"
#include "proto/bounds.h"

/* A capsule holds this. */
struct lock {
    struct client *client;
    char name[PROTO_MAX_NAME_BYTES + 1];
};

static void destroy(PyObject *capsule) {
    struct lock *lock = PyCapsule_GetPointer(capsule, NULL);
    if (lock->client) {
        WITHOUT_GIL(binding_unlock(lock->client->handle, lock->name));
        Py_DECREF(&lock->client->base);
    }
    PyMem_Free(lock);
}

PyObject *lock_new(PyObject *client, PyObject *args) {
    const char *name = NULL;
    if (!PyArg_ParseTuple(args, "s", &name))
        return NULL;
    struct lock *lock = PyMem_Calloc(1, sizeof *lock);
    if (!lock)
        return PyErr_NoMemory();
    PyObject *capsule = PyCapsule_New(lock, NULL, destroy);
    if (!capsule) {
        PyMem_Free(lock);
        return NULL;
    }
    vkm_status status = WITHOUT_GIL(binding_lock(((struct client *)client)->handle, name));
    if (status != VKM_OK) {
        Py_DECREF(capsule);
        return status == VKM_EXISTS ? Py_NewRef(Py_None) : none_or_raise(status);
    }
    lock->client = (struct client *)Py_NewRef(client);
    snprintf(lock->name, sizeof lock->name, "%s", name);
    return capsule;
}
