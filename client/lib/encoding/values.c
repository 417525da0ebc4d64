/* The public calls that need no client: names, and the constructors of tensors and arguments. */
#include <string.h>
#include <vkmill.h>

#include "proto/dtype.h"
#include "proto/error.h"

const char *vkm_version(void) {
    return VKMILL_VERSION;
}

const char *vkm_status_name(vkm_status status) {
    return status_name(status);
}

const char *vkm_dtype_name(vkm_dtype dtype) {
    return dtype_name(dtype);
}

size_t vkm_dtype_size(vkm_dtype dtype) {
    return dtype_size(dtype);
}

vkm_tensor vkm_vector(vkm_dtype dtype, const void *data, uint64_t length) {
    return (vkm_tensor){.dtype = dtype, .ndim = 1, .shape = {length}, .data = (void *)data};
}

vkm_tensor vkm_matrix(vkm_dtype dtype, const void *data, uint64_t rows, uint64_t columns) {
    return (vkm_tensor){.dtype = dtype, .ndim = 2, .shape = {rows, columns}, .data = (void *)data};
}

vkm_tensor vkm_intermediate(void) {
    return (vkm_tensor){.flags = VKM_TENSOR_INTERMEDIATE};
}

/* A view with too many dimensions, or with a NULL shape, is refused when it is used. */
vkm_tensor vkm_view(const vkm_tensor *source, uint32_t ndim, const uint64_t *shape) {
    vkm_tensor view = {.ndim = ndim, .flags = VKM_TENSOR_VIEW, .data = (void *)source};
    for (uint32_t axis = 0; axis < ndim && axis < VKM_MAX_DIMS; axis++)
        view.shape[axis] = shape ? shape[axis] : UINT64_MAX;
    return view;
}

vkm_arg vkm_bool(const char *name, int value) {
    return (vkm_arg){name, VKM_ARG_BOOL, {.u = value != 0}};
}

vkm_arg vkm_int(const char *name, int64_t value) {
    return (vkm_arg){name, VKM_ARG_INT, {.i = value}};
}

vkm_arg vkm_uint(const char *name, uint64_t value) {
    return (vkm_arg){name, VKM_ARG_UINT, {.u = value}};
}

vkm_arg vkm_float(const char *name, double value) {
    return (vkm_arg){name, VKM_ARG_FLOAT, {.f = value}};
}

vkm_arg vkm_text(const char *name, const char *value) {
    return (vkm_arg){name, VKM_ARG_TEXT, {.text = value}};
}

vkm_arg vkm_input(const char *name, const vkm_tensor *tensor) {
    return (vkm_arg){name, VKM_ARG_INPUT, {.input = tensor}};
}

vkm_arg vkm_output(const char *name, vkm_tensor *tensor) {
    return (vkm_arg){name, VKM_ARG_OUTPUT, {.output = tensor}};
}

vkm_arg vkm_end(void) {
    return (vkm_arg){NULL, VKM_ARG_END, {.u = 0}};
}

const vkm_arg *vkm_arg_find(const vkm_arg *args, const char *name) {
    for (const vkm_arg *arg = args; name && arg && arg->kind != VKM_ARG_END; arg++) {
        if (arg->name && strcmp(arg->name, name) == 0)
            return arg;
    }
    return NULL;
}
