#include "client/python/native/common.h"

PyTypeObject *client_type, *buffer_type, *job_type, *cancel_token_type;

PyObject *text_of(const char *utf8) {
    return PyUnicode_DecodeUTF8(utf8, (Py_ssize_t)strlen(utf8), "replace");
}

PyObject *raise_from(const char *function, PyObject *arguments) {
    PyObject *errors = arguments ? PyImport_ImportModule("vkmill._errors") : NULL;
    PyObject *error = errors ? PyObject_CallMethod(errors, function, "O", arguments) : NULL;
    if (error)
        PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    Py_XDECREF(error);
    Py_XDECREF(errors);
    Py_XDECREF(arguments);
    return NULL;
}

PyObject *raise_status(vkm_status status, const char *sentence) {
    return raise_from("for_status",
                      Py_BuildValue("sN", vkm_status_name(status), text_of(sentence)));
}

PyObject *bool_or_null(int result) {
    return result < 0 ? NULL : PyBool_FromLong(result);
}

PyObject *none_or_raise(vkm_status status) {
    return status == VKM_OK ? Py_NewRef(Py_None) : raise_status(status, vkm_last_error());
}

void object_free(PyObject *object) {
    PyObject *type = (PyObject *)Py_TYPE(object);
    PyObject_Free(object);
    Py_DECREF(type);
}
