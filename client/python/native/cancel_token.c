#include "client/python/native/cancel_token.h"

#include "client/lib/base/cancel_token.h"

struct token_object {
    PyObject base;
    struct cancel_token token;
};

static struct cancel_token *token_of(PyObject *self) {
    return &((struct token_object *)self)->token;
}

PyObject *cancel_token_new(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args)) {
    PyObject *self = PyType_GenericAlloc(cancel_token_type, 0);
    if (self)
        cancel_token_init(token_of(self));
    return self;
}

static void destroy(PyObject *self) {
    cancel_token_destroy(token_of(self));
    object_free(self);
}

static PyObject *run(PyObject *self, PyObject *function) {
    struct cancel_token *earlier = cancel_token_adopt(token_of(self));
    PyObject *result = PyObject_CallNoArgs(function);
    cancel_token_adopt(earlier);
    return result;
}

/* cancel() keeps the GIL: it waits at most for one piece's copy, which does not need the GIL. */
static PyObject *cancel(PyObject *self, PyObject *Py_UNUSED(args)) {
    cancel_token_cancel(token_of(self));
    return Py_NewRef(Py_None);
}

static PyObject *get_cancelled(PyObject *self, void *Py_UNUSED(closure)) {
    return PyBool_FromLong(token_of(self)->is_cancelled);
}

static PyMethodDef methods[] = {
    {"run", run, METH_O, NULL},
    {"cancel", cancel, METH_NOARGS, NULL},
    {0},
};

static PyGetSetDef attributes[] = {{.name = "is_cancelled", .get = get_cancelled}, {0}};

PyType_Spec cancel_token_spec = {
    .name = "vkmill._native.CancelToken",
    .basicsize = sizeof(struct token_object),
    .flags = TYPE_FLAGS,
    .slots =
        (PyType_Slot[]){
            {Py_tp_dealloc, destroy}, {Py_tp_methods, methods}, {Py_tp_getset, attributes}, {0}},
};
