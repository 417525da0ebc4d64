#include "client/python/native/native.h"

#include "client/lib/permit.h"

struct permit_object {
    PyObject base;
    struct permit permit;
};

static struct permit *permit_of(PyObject *self) {
    return &((struct permit_object *)self)->permit;
}

PyObject *permit_new(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args)) {
    PyObject *self = PyType_GenericAlloc(permit_type, 0);
    if (self)
        permit_init(permit_of(self));
    return self;
}

static void destroy(PyObject *self) {
    permit_destroy(permit_of(self));
    object_free(self);
}

static PyObject *run(PyObject *self, PyObject *function) {
    struct permit *earlier = permit_adopt(permit_of(self));
    PyObject *result = PyObject_CallNoArgs(function);
    permit_adopt(earlier);
    return result;
}

/* This keeps the GIL: it waits at most for one piece's copy, which does not need the GIL. */
static PyObject *revoke_permit(PyObject *self, PyObject *Py_UNUSED(args)) {
    permit_revoke(permit_of(self));
    return Py_NewRef(Py_None);
}

static PyObject *get_revoked(PyObject *self, void *Py_UNUSED(closure)) {
    return PyBool_FromLong(permit_of(self)->is_revoked);
}

static PyMethodDef methods[] = {
    {"run", run, METH_O, NULL},
    {"revoke", revoke_permit, METH_NOARGS, NULL},
    {0},
};

static PyGetSetDef attributes[] = {{.name = "is_revoked", .get = get_revoked}, {0}};

PyType_Spec permit_spec = {
    .name = "vkmill._native.Permit",
    .basicsize = sizeof(struct permit_object),
    .flags = TYPE_FLAGS,
    .slots =
        (PyType_Slot[]){
            {Py_tp_dealloc, destroy}, {Py_tp_methods, methods}, {Py_tp_getset, attributes}, {0}},
};
