/* The Python type CancelToken, which wraps a cancel token of client/lib/base/cancel_token.h. */
#pragma once

#include "client/python/native/common.h"

extern PyType_Spec cancel_token_spec;

/* cancel_token_new() is the module's function cancel_token(). */
PyObject *cancel_token_new(PyObject *module, PyObject *args);
