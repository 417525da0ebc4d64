/* How map, where and searchsorted bring two operands of different types together. */
#pragma once

#include "tests/model/op.h"

/* True if every value of `type` is also one of `wide`. */
static inline bool type_holds(vkm_dtype wide, vkm_dtype type) {
    if (!is_float(wide))
        return !is_float(type) && lowest(wide) <= lowest(type) && highest(wide) >= highest(type);
    return wide == type || type_size(wide) > type_size(type);
}

/* Returns the smallest type that holds both operands, or f64 if none does. */
static inline vkm_dtype common_type(const struct op *op) {
    static const vkm_dtype rising[] = {VKM_U8,  VKM_I8,  VKM_U16, VKM_I16,  VKM_U32, VKM_I32,
                                       VKM_U64, VKM_I64, VKM_F16, VKM_BF16, VKM_F32};
    vkm_dtype a = op->kind == WHERE ? op->second.dtype : op->dtype;
    vkm_dtype b = op->kind == WHERE ? op->third.dtype : op->second.dtype;
    if (!b)
        return op_has_scalar(op) && op->float_scalar && !is_float(a) ? VKM_F64 : a;
    for (size_t i = 0; i < COUNT(rising); i++)
        if (type_holds(rising[i], a) && type_holds(rising[i], b))
            return rising[i];
    return VKM_F64;
}

/* Returns the value that the scalar has beside an operand of this type. */
static inline real scalar_beside(const struct op *op, vkm_dtype type) {
    return is_float(type) ? convert(op->scalar, VKM_F64, type) : op->scalar;
}

/* True if the operands are compared exactly, and not after conversion to the working type. */
static inline bool compares_integers(const struct op *op) {
    return !is_float(op->dtype) &&
           !(op->second.dtype ? is_float(op->second.dtype) : op->float_scalar);
}
