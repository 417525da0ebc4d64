/* The Python type Job: one request, from its Python form until it has ended or is abandoned. */
#pragma once

#include "client/python/native/common.h"

extern PyType_Spec job_spec;

/* job_new() is the method Client.job(). */
PyObject *job_new(PyObject *client, PyObject *args);
