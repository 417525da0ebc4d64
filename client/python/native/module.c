/* The extension module vkmill._native, which makes Python objects of libvkmill's handles, and its
 * functions. ../vkmill/_native.pyi has the interface. Every call that can wait releases the GIL. */
#include "client/python/native/buffer.h"
#include "client/python/native/cancel_token.h"
#include "client/python/native/copier.h"
#include "client/python/native/job.h"

#include "client/launch/launch.h"
#include "proto/operations.h"

static PyObject *connect_daemon(PyObject *Py_UNUSED(module), PyObject *args) {
    const char *address = NULL;
    Py_ssize_t length = 0;
    int device = LAUNCH_ANY_DEVICE;
    struct launch launch = {0};
    if (!PyArg_ParseTuple(args, "z#iz#", &address, &length, &device, &launch.program,
                          &(Py_ssize_t){0}))
        return NULL;
    if (address && strlen(address) != (size_t)length)
        return raise_status(VKM_BAD_ARGUMENT, "the address holds a null character");
    vkm_client *client = NULL;
    vkm_status status =
        WITHOUT_GIL(device == LAUNCH_ANY_DEVICE ? launch_connect(address, &client, &launch)
                                                : launch_connect_device(device, &client, &launch));
    if (status == VKM_OK)
        WITHOUT_GIL(launch_notice_of_cpu(client, &launch));
    char *last_newline = strrchr(launch.lines, '\n');
    if (last_newline)
        *last_newline = '\0';
    if (status != VKM_OK)
        return raise_status(status, launch.lines);
    return Py_BuildValue("NN", client_wrap(client), text_of(launch.lines));
}

static PyObject *user_directory(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args)) {
    char dir[PATH_MAX];
    struct error error;
    return launch_make_user_dir(dir, &error) ? PyUnicode_DecodeFSDefault(dir)
                                             : raise_status(error.status, error.message);
}

enum { DLPACK_UINT = 1, DLPACK_BFLOAT = 4 };

/* The start of a tensor in DLPack's ABI, as far as its element type. */
struct dlpack_tensor {
    void *data;
    int32_t device[2];
    int32_t ndim;
    uint8_t type_code, type_bits;
};

/* From DLPack 1.0, a tensor follows this header. */
struct dlpack_versioned {
    uint32_t major, minor;
    void *owner, *deleter;
    uint64_t flags;
    struct dlpack_tensor tensor;
};

static struct dlpack_tensor *dlpack_tensor_in(PyObject *capsule) {
    if (PyCapsule_IsValid(capsule, "dltensor"))
        return PyCapsule_GetPointer(capsule, "dltensor");
    if (!PyCapsule_IsValid(capsule, "dltensor_versioned"))
        return NULL;
    struct dlpack_versioned *versioned = PyCapsule_GetPointer(capsule, "dltensor_versioned");
    return versioned->major == 1 ? &versioned->tensor : NULL;
}

/* NumPy refuses DLPack's bfloat16, but takes the same bytes as uint16. */
static PyObject *relabel_bfloat16(PyObject *Py_UNUSED(module), PyObject *capsule) {
    struct dlpack_tensor *tensor = dlpack_tensor_in(capsule);
    const bool is_bfloat16 =
        tensor && tensor->type_code == DLPACK_BFLOAT && tensor->type_bits == 16;
    if (is_bfloat16)
        tensor->type_code = DLPACK_UINT;
    return PyBool_FromLong(is_bfloat16);
}

/* NumPy cannot export bfloat16 either, so it exports the bytes as uint16 and this relabels them. */
static PyObject *label_as_bfloat16(PyObject *Py_UNUSED(module), PyObject *capsule) {
    struct dlpack_tensor *tensor = dlpack_tensor_in(capsule);
    if (!tensor || tensor->type_bits != 16)
        return PyErr_Format(PyExc_BufferError, "the capsule holds no 16-bit DLPack tensor");
    tensor->type_code = DLPACK_BFLOAT;
    return Py_NewRef(capsule);
}

static bool add_type(PyObject *module, PyType_Spec *spec, PyTypeObject **type) {
    *type = (PyTypeObject *)PyType_FromSpec(spec);
    return *type && PyModule_AddType(module, *type) == 0;
}

static bool add_dtypes(PyObject *module) {
    for (int code = VKM_U32; vkm_dtype_name(code); code++) {
        if (PyModule_AddIntConstant(module, vkm_dtype_name(code), code) != 0)
            return false;
    }
    return true;
}

static PyObject *unqueued_operations(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args)) {
    PyObject *names = PySet_New(NULL);
    for (int id = 0; names && id < OPERATION_COUNT; id++) {
        if (!operations[id].finds_length && !(operations[id].traits & TRAIT_CHECKS_DATA))
            continue;
        PyObject *name = text_of(operations[id].name);
        if (!name || PySet_Add(names, name) != 0)
            Py_CLEAR(names);
        Py_XDECREF(name);
    }
    return names;
}

static PyMethodDef functions[] = {
    {"connect", connect_daemon, METH_VARARGS, NULL},
    {"cancel_token", cancel_token_new, METH_NOARGS, NULL},
    {"label_as_bfloat16", label_as_bfloat16, METH_O, NULL},
    {"relabel_bfloat16", relabel_bfloat16, METH_O, NULL},
    {"unqueued_operations", unqueued_operations, METH_NOARGS, NULL},
    {"user_directory", user_directory, METH_NOARGS, NULL},
    {0},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "vkmill._native", .m_size = -1,
                                 .m_methods = functions};

PyMODINIT_FUNC PyInit__native(void);

PyMODINIT_FUNC PyInit__native(void) {
    if (!copier_install())
        return PyErr_NoMemory();
    PyObject *module = PyModule_Create(&definition);
    if (module && add_type(module, &client_spec, &client_type) &&
        add_type(module, &buffer_spec, &buffer_type) && add_type(module, &job_spec, &job_type) &&
        add_type(module, &cancel_token_spec, &cancel_token_type) && add_dtypes(module) &&
        PyModule_AddStringConstant(module, "version", vkm_version()) == 0)
        return module;
    Py_XDECREF(module);
    return NULL;
}
