/* A lock on a name. It is an object that releases the lock as it is freed, so no exception from a
 * signal handler can come between getting the lock and being bound to release it. */
#pragma once

#include "client/python/native/common.h"

/* lock_new() is the method Client.lock(). */
PyObject *lock_new(PyObject *client, PyObject *args);
