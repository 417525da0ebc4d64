#include "proto/dtype.h"

#include <math.h>

#include "proto/names.h"

const char *const dtype_names[] = {"u32", "i32", "u64", "i64", "f16", "f32", "f64", "u8", NULL};
static const unsigned char sizes[] = {4, 4, 8, 8, 2, 4, 8, 1};

static bool is_known(vkm_dtype dtype) {
    return (unsigned)dtype - 1 < sizeof sizes;
}

const char *dtype_name(vkm_dtype dtype) {
    return is_known(dtype) ? dtype_names[dtype - 1] : NULL;
}

unsigned dtype_size(vkm_dtype dtype) {
    return is_known(dtype) ? sizes[dtype - 1] : 0;
}

vkm_dtype dtype_from_name(const char *name, size_t length) {
    return (vkm_dtype)(names_find(dtype_names, name, length) + 1);
}

bool dtype_is_float(vkm_dtype dtype) {
    return dtype == VKM_F16 || dtype == VKM_F32 || dtype == VKM_F64;
}

bool dtype_is_signed_integer(vkm_dtype dtype) {
    return dtype == VKM_I32 || dtype == VKM_I64;
}

uint16_t half_from_double(double value) {
    unsigned sign = signbit(value) ? 0x8000 : 0;
    double magnitude = fabs(value);
    if (isnan(value))
        return (uint16_t)(sign | 0x7e00);
    if (magnitude >= 65520)
        return (uint16_t)(sign | 0x7c00);
    /* A significand that rounds up to 2048 carries into the exponent, as it should. */
    int exponent = magnitude < 0x1p-14 ? -14 : ilogb(magnitude);
    unsigned significand = (unsigned)nearbyint(ldexp(magnitude, 10 - exponent));
    return (uint16_t)(sign | (((unsigned)(exponent + 14) << 10) + significand));
}

double half_to_double(uint16_t bits) {
    int exponent = bits >> 10 & 31;
    int fraction = bits & 1023;
    double magnitude = exponent == 31  ? (fraction ? NAN : INFINITY)
                       : exponent == 0 ? ldexp(fraction, -24)
                                       : ldexp(fraction + 1024, exponent - 25);
    return bits & 0x8000 ? -magnitude : magnitude;
}
