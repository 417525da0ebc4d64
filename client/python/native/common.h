/* What all the sources of vkmill._native use. */
#pragma once

#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <structmember.h>

#include "client/lib/binding.h"

static inline void retake_gil(PyThreadState **saved) {
    PyEval_RestoreThread(*saved);
}

/* WITHOUT_GIL() evaluates the expression with the GIL released, and gives its value. */
#define WITHOUT_GIL(expression)                                                                    \
    ({                                                                                             \
        __attribute__((cleanup(retake_gil))) PyThreadState *saved = PyEval_SaveThread();           \
        (expression);                                                                              \
    })

#define TYPE_FLAGS (Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION)

/* module.c makes these types as the module loads. */
extern PyTypeObject *client_type, *buffer_type, *job_type, *cancel_token_type;

/* raise_from() raises the exception that the named function of vkmill._errors makes of the
 * arguments. It steals the reference to those, which may be NULL. It returns NULL. */
PyObject *raise_from(const char *function, PyObject *arguments);
/* raise_status() raises the exception for the status, and returns NULL. */
PyObject *raise_status(vkm_status status, const char *sentence);
/* none_or_raise() returns None for VKM_OK, and otherwise raises this thread's last error. */
PyObject *none_or_raise(vkm_status status);
/* bool_or_null() returns True for 1, False for 0, and NULL for -1. */
PyObject *bool_or_null(int result);
PyObject *text_of(const char *utf8);
/* object_free() is the last part of every destructor. */
void object_free(PyObject *object);
