/* Tests the host's conversions to and from f16 and bf16. */
#include <float.h>
#include <math.h>
#include <string.h>

#include "proto/dtype.h"
#include "tests/ops/steps.h"

static uint16_t half_from_double(double value) {
    return (uint16_t)float_bits(value, VKM_F16);
}

static double half_to_double(uint16_t bits) {
    return float_value(bits, VKM_F16);
}

static uint16_t bfloat_from_double(double value) {
    return (uint16_t)float_bits(value, VKM_BF16);
}

static double bfloat_to_double(uint16_t bits) {
    return float_value(bits, VKM_BF16);
}

static void known_halves(void **state) {
    (void)state;
    assert_true(half_to_double(0x3c00) == 1);
    assert_true(half_to_double(0xfbff) == -65504);
    assert_true(half_to_double(0x0001) == 0x1p-24);
    assert_int_equal(half_from_double(-0.0), 0x8000);
    assert_int_equal(half_from_double(65519.9), 0x7bff);
    assert_int_equal(half_from_double(65520), 0x7c00);
    assert_true(isnan(half_to_double(half_from_double(NAN))));
}

static void every_bfloat_is_the_upper_half_of_a_float(void **state) {
    (void)state;
    for (uint32_t bits = 0; bits <= UINT16_MAX; bits++) {
        float expected = 0;
        memcpy(&expected, &(uint32_t){bits << 16}, sizeof expected);
        double value = bfloat_to_double((uint16_t)bits);
        assert_int_equal(!signbit(value), !signbit(expected));
        assert_true(isnan(expected) ? isnan(value) : value == expected);
        assert_int_equal(bfloat_from_double(value), isnan(value) ? (bits & 0x8000) | 0x7fc0 : bits);
    }
    assert_int_equal(bfloat_from_double(-DBL_MAX), 0xff80);
    assert_int_equal(bfloat_from_double(-DBL_TRUE_MIN), 0x8000);
}

/* `beyond` is the power of two that would come after the largest finite value. */
static void assert_ties_go_to_even(uint16_t (*narrow)(double), double (*widen)(uint16_t),
                                   double beyond) {
    for (uint16_t bits = 0; !isinf(widen(bits)); bits++) {
        double tie = (widen(bits) + fmin(widen(bits + 1), beyond)) / 2;
        assert_int_equal(narrow(widen(bits)), bits);
        assert_int_equal(narrow(nextafter(tie, 0)), bits);
        assert_int_equal(narrow(tie), bits + bits % 2);
        assert_int_equal(narrow(-tie), 0x8000 + bits + bits % 2);
        assert_int_equal(narrow(nextafter(tie, INFINITY)), bits + 1);
    }
}

static void both_types_round_to_nearest_even(void **state) {
    (void)state;
    assert_ties_go_to_even(half_from_double, half_to_double, 0x1p16);
    assert_ties_go_to_even(bfloat_from_double, bfloat_to_double, 0x1p128);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(known_halves),
        cmocka_unit_test(every_bfloat_is_the_upper_half_of_a_float),
        cmocka_unit_test(both_types_round_to_nearest_even),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
