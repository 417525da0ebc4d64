#include "spec_selection.h"

static bool holds(vkm_dtype wide, vkm_dtype type) {
    if (!is_float(wide))
        return !is_float(type) && lowest(wide) <= lowest(type) && highest(wide) >= highest(type);
    return wide == type || vkm_dtype_size(wide) > vkm_dtype_size(type);
}

static vkm_dtype common_type(const struct spec *spec) {
    static const vkm_dtype rising[] = {VKM_U8,  VKM_I8,  VKM_U16, VKM_I16,  VKM_U32, VKM_I32,
                                       VKM_U64, VKM_I64, VKM_F16, VKM_BF16, VKM_F32};
    vkm_dtype a = spec->dtype, b = spec->second.dtype;
    if (!b)
        return spec_has_scalar(spec) && spec->float_scalar && !is_float(a) ? VKM_F64 : a;
    for (size_t i = 0; i < COUNT(rising); i++)
        if (holds(rising[i], a) && holds(rising[i], b))
            return rising[i];
    return VKM_F64;
}

vkm_dtype map_natural_type(const struct spec *spec) {
    vkm_dtype common = common_type(spec);
    return !is_float(common) && (spec->map == DIV || spec->map == EXP) ? VKM_F64 : common;
}

vkm_dtype selection_working_type(const struct spec *spec) {
    if (spec->operation != MAP && spec->operation != SEARCHSORTED)
        return spec->dtype;
    if (spec->operation == SEARCHSORTED || spec->map >= LT)
        return common_type(spec);
    vkm_dtype natural = map_natural_type(spec), result = spec_result_type(spec);
    if (is_float(natural) != is_float(result))
        return is_float(result) ? VKM_F64 : natural;
    return vkm_dtype_size(result) > vkm_dtype_size(natural) ? result : natural;
}

uint32_t gather_axis(const struct spec *spec) {
    int axis = spec->has_axis ? spec->axis : -1;
    return (uint32_t)(axis < 0 ? axis + (int)spec->shape.ndim : axis);
}

struct shape gather_indices_shape(const struct spec *spec) {
    struct shape shape = spec->second.shape;
    if (shape.ndim == spec->shape.ndim)
        return shape;
    shape.ndim = spec->shape.ndim;
    for (uint32_t d = 0; d < shape.ndim; d++)
        shape.dims[d] = d == gather_axis(spec) ? spec->second.shape.dims[0] : 1;
    return shape;
}

static struct shape broadcast(struct shape a, struct shape b) {
    struct shape whole = a.ndim > b.ndim ? a : b, part = a.ndim > b.ndim ? b : a;
    for (uint32_t back = 1; back <= part.ndim; back++)
        if (whole.dims[whole.ndim - back] == 1)
            whole.dims[whole.ndim - back] = part.dims[part.ndim - back];
    return whole;
}

struct shape selection_result_shape(const struct spec *spec) {
    struct shape x = spec->shape, second = spec->second.shape;
    switch (spec->operation) {
    case GATHER:
        x.dims[gather_axis(spec)] = 1;
        return broadcast(x, gather_indices_shape(spec));
    case MAP:
        return broadcast(x, second);
    case SEARCHSORTED:
        if (x.ndim == 1)
            return second;
        x.dims[x.ndim - 1] = second.dims[second.ndim - 1];
        return x;
    default:
        return SHAPE(shape_count(&x) + (spec->operation == RUNS));
    }
}
