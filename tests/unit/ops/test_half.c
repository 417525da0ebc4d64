#include <math.h>

#include "proto/dtype.h"
#include "tests/unit/ops/steps.h"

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

static void every_half_rounds_to_nearest_even(void **state) {
    (void)state;
    for (uint16_t bits = 0; bits < 0x7bff; bits++) {
        double tie = (half_to_double(bits) + half_to_double(bits + 1)) / 2;
        assert_int_equal(half_from_double(half_to_double(bits)), bits);
        assert_int_equal(half_from_double(nextafter(tie, 0)), bits);
        assert_int_equal(half_from_double(tie), bits + bits % 2);
        assert_int_equal(half_from_double(nextafter(tie, INFINITY)), bits + 1);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(known_halves),
        cmocka_unit_test(every_half_rounds_to_nearest_even),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
