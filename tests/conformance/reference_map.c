/* The right answers of map. */
#include <inttypes.h>
#include <math.h>

#include "reference.h"
#include "reference_selection.h"

/* In units of the last place: Vulkan's bound for a quotient, rounded up. */
enum { DIV_ULPS = 3 };

real compared_value(const struct spec *spec, vkm_dtype working, real value) {
    bool float_second = spec->second.dtype ? is_float(spec->second.dtype) : spec->float_scalar;
    return is_float(spec->dtype) || float_second ? convert(value, VKM_F64, working) : value;
}

static bool truth(enum map map, real a, real b) {
    const bool truths[MAPS] = {[LT] = a<b, [LE] = a <= b, [GT] = a> b,
                               [GE] = a >= b,
                               [EQ] = a == b,
                               [NE] = a != b,
                               [AND] = a != 0 && b != 0,
                               [OR] = a != 0 || b != 0};
    return truths[map];
}

static real integer_result(enum map map, vkm_dtype working, uint64_t a, uint64_t b) {
    return wrap(working, map == ADD ? a + b : map == SUB ? a - b : a * b);
}

/* Rounding this again to f32 gives what f32 arithmetic does. */
static real float_result(enum map map, double a, double b) {
    return map == ADD   ? a + b
           : map == SUB ? a - b
           : map == MUL ? a * b
           : map == DIV ? a / b
                        : exp(a);
}

static real flushed(real value, bool flush, vkm_dtype type) {
    return flush && fabsl(value) < (type == VKM_F64 ? DBL_MIN : FLT_MIN) ? copysignl(0, value)
                                                                         : value;
}

/* A device may flush any of the operands and the result. A result of f16 or bf16 may go on to
 * another type from that, or from the f32 in which it was computed. */
static bool allows(const struct spec *spec, vkm_dtype working, real a, real b, real got) {
    vkm_dtype type = working == VKM_F64 ? VKM_F64 : VKM_F32, result = spec_result_type(spec);
    real unit = type == VKM_F64 ? DBL_EPSILON : FLT_EPSILON;
    real least = type == VKM_F64 ? DBL_MIN : FLT_MIN;
    real error = spec->map == DIV   ? DIV_ULPS * unit
                 : spec->map != EXP ? 0
                 : type == VKM_F64  ? F64_TOLERANCE
                                    : SOFTMAX_TOLERANCE;
    for (unsigned flush = 0; flush < 8; flush++) {
        real want = float_result(spec->map, (double)flushed(a, flush & 1, type),
                                 (double)flushed(b, flush & 2, type));
        want = flushed(convert(want, VKM_F64, type), flush & 4, type);
        real slack = error > 0 ? error * fabsl(want) + least : 0;
        if (reference_allows(got, result, type, want, slack) ||
            reference_allows(got, result, type, convert(want, type, working), slack))
            return true;
    }
    return false;
}

static bool is_right(const struct spec *spec, vkm_dtype working, real a, real b, real got) {
    if (spec->map >= LT)
        return got ==
               truth(spec->map, compared_value(spec, working, a), compared_value(spec, working, b));
    if (is_float(working))
        return allows(spec, working, convert(a, VKM_F64, working), convert(b, VKM_F64, working),
                      got);
    real want = integer_result(spec->map, working, to_bits(a), to_bits(b));
    return got == convert(want, working, spec_result_type(spec));
}

bool reference_check_map(struct run *run, const struct spec *spec, const void *a, const void *b,
                         const void *out) {
    struct shape shape = spec_result_shape(spec);
    vkm_dtype working = spec_working_type(spec), result = spec_result_type(spec);
    real scalar =
        is_float(spec->dtype) ? convert(spec->scalar, VKM_F64, spec->dtype) : spec->scalar;
    for (uint64_t i = 0; i < shape_count(&shape); i++) {
        real left = load(spec->dtype, a, broadcast_index(&spec->shape, &shape, i));
        real right =
            b ? load(spec->second.dtype, b, broadcast_index(&spec->second.shape, &shape, i))
              : scalar;
        real got = load(result, out, i);
        if (!is_right(spec, working, left, right, got))
            return fail(run, "out[%" PRIu64 "] is %.20Lg, from %.20Lg and %.20Lg", i, got, left,
                        right);
    }
    return true;
}
