/* NumPy refuses DLPack's bfloat16, and takes the same bytes as uint16. */
#include "client/python/native/native.h"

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

static struct dlpack_tensor *tensor_in(PyObject *capsule) {
    if (PyCapsule_IsValid(capsule, "dltensor"))
        return PyCapsule_GetPointer(capsule, "dltensor");
    if (!PyCapsule_IsValid(capsule, "dltensor_versioned"))
        return NULL;
    struct dlpack_versioned *versioned = PyCapsule_GetPointer(capsule, "dltensor_versioned");
    return versioned->major == 1 ? &versioned->tensor : NULL;
}

PyObject *dlpack_relabel_bfloat16(PyObject *Py_UNUSED(module), PyObject *capsule) {
    struct dlpack_tensor *tensor = tensor_in(capsule);
    const bool is_bfloat16 =
        tensor && tensor->type_code == DLPACK_BFLOAT && tensor->type_bits == 16;
    if (is_bfloat16)
        tensor->type_code = DLPACK_UINT;
    return PyBool_FromLong(is_bfloat16);
}
