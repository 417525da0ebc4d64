/* The command's conversion of one number to and from text. */
#include "client/cli/files/number.h"
#include "proto/dtype.h"
#include "tests/support/unit.h"

static void assert_reprinted(const char *text, vkm_dtype dtype, const char *expected) {
    uint64_t element = 0;
    char printed[NUMBER_TEXT_BYTES];
    assert_int_equal(number_parse(text, dtype, &element), NUMBER_FINE);
    assert_int_equal(number_format(&element, dtype, printed), strlen(expected));
    assert_string_equal(printed, expected);
}

TEST(integers_reach_both_ends_and_no_further) {
    static const struct {
        vkm_dtype dtype;
        const char *below, *lowest, *highest, *above;
    } ends[] = {
        {VKM_U8, "-1", "0", "255", "256"},
        {VKM_I8, "-129", "-128", "127", "128"},
        {VKM_U16, "-1", "0", "65535", "65536"},
        {VKM_I16, "-32769", "-32768", "32767", "32768"},
        {VKM_U32, "-1", "0", "4294967295", "4294967296"},
        {VKM_I32, "-2147483649", "-2147483648", "2147483647", "2147483648"},
        {VKM_U64, "-1", "0", "18446744073709551615", "18446744073709551616"},
        {VKM_I64, "-9223372036854775809", "-9223372036854775808", "9223372036854775807",
         "9223372036854775808"},
    };
    for (size_t i = 0; i < COUNT(ends); i++) {
        uint64_t element = 0;
        assert_reprinted(ends[i].lowest, ends[i].dtype, ends[i].lowest);
        assert_reprinted(ends[i].highest, ends[i].dtype, ends[i].highest);
        assert_int_equal(number_parse(ends[i].below, ends[i].dtype, &element), NUMBER_OUT_OF_RANGE);
        assert_int_equal(number_parse(ends[i].above, ends[i].dtype, &element), NUMBER_OUT_OF_RANGE);
    }
}

TEST(values_that_a_type_cannot_hold_are_refused) {
    static const struct {
        const char *text;
        vkm_dtype dtype;
        enum number_status fault;
    } cases[] = {
        {"1.5", VKM_I64, NUMBER_NOT_WHOLE},      {"nan", VKM_I64, NUMBER_NOT_WHOLE},
        {"-inf", VKM_I64, NUMBER_NOT_WHOLE},     {"1e-999", VKM_I64, NUMBER_NOT_WHOLE},
        {"1e30", VKM_U64, NUMBER_OUT_OF_RANGE},  {"9007199254740993.0", VKM_I64, NUMBER_INEXACT},
        {"65520", VKM_F16, NUMBER_OUT_OF_RANGE}, {"1e39", VKM_F32, NUMBER_OUT_OF_RANGE},
        {"1e309", VKM_F64, NUMBER_OUT_OF_RANGE}, {"3.4e38", VKM_BF16, NUMBER_OUT_OF_RANGE},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        uint64_t element = 0;
        assert_int_equal(number_parse(cases[i].text, cases[i].dtype, &element), cases[i].fault);
    }
}

TEST(only_decimal_numbers_are_numbers) {
    static const char *const others[] = {"",    "-",   ".",    "e5",  "1e",    "1e+", "0x10",
                                         "--1", "+-1", "1..2", "1 2", "1_000", "1,5", "info"};
    for (size_t i = 0; i < COUNT(others); i++) {
        double element = 0;
        assert_int_equal(number_form(others[i]), FORM_NONE);
        assert_int_equal(number_parse(others[i], VKM_F64, &element), NUMBER_INVALID);
    }
}

TEST(floats_print_short_and_stay_floats) {
    assert_reprinted("0.1", VKM_F64, "0.1");
    assert_reprinted("0.1", VKM_F32, "0.1");
    assert_reprinted("0.1", VKM_F16, "0.1");
    assert_reprinted("0.1", VKM_BF16, "0.1");
    assert_reprinted("3.14159", VKM_BF16, "3.14");
    assert_reprinted("257", VKM_BF16, "256.0");
    assert_reprinted("1e10", VKM_BF16, "1e+10");
    assert_reprinted("3.39e38", VKM_BF16, "3.39e+38");
    assert_reprinted("9.2e-41", VKM_BF16, "9e-41");
    assert_reprinted("0.30000000000000004", VKM_F64, "0.30000000000000004");
    assert_reprinted("+3", VKM_F64, "3.0");
    assert_reprinted("-0", VKM_F32, "-0.0");
    assert_reprinted("1E6", VKM_F32, "1000000.0");
    assert_reprinted("9007199254740994", VKM_F64, "9007199254740994.0");
    assert_reprinted("1e300", VKM_F64, "1e+300");
    assert_reprinted("4.9e-324", VKM_F64, "5e-324");
    assert_reprinted("-Infinity", VKM_F16, "-inf");
    assert_reprinted("\u2212\u221e", VKM_F64, "-inf");
    assert_reprinted("-NaN", VKM_F64, "nan");
    assert_reprinted("1.5e3", VKM_U32, "1500");
    /* This value is just above a tie of f32, and rounding to f64 first would make it that tie. */
    assert_reprinted("1.0000000596046447754", VKM_F32, "1.0000001");
}

static void assert_reads_back(uint64_t bits, vkm_dtype dtype) {
    char text[NUMBER_TEXT_BYTES];
    uint64_t again = 0;
    number_format(&bits, dtype, text);
    assert_int_equal(number_form(text), FORM_FLOAT);
    assert_int_equal(number_parse(text, dtype, &again), NUMBER_FINE);
    if (strcmp(text, "nan") != 0)
        assert_memory_equal(&again, &bits, dtype_size(dtype));
}

TEST(every_float_reads_back) {
    uint64_t random = 1;
    for (uint64_t half = 0; half <= UINT16_MAX; half++) {
        random = random * 6364136223846793005U + 1442695040888963407U;
        assert_reads_back(half, VKM_F16);
        assert_reads_back(half, VKM_BF16);
        assert_reads_back(random >> 32, VKM_F32);
        assert_reads_back(random, VKM_F64);
    }
}

TEST(integers_that_f64_would_round_are_known) {
    assert_false(number_loses_digits("-9007199254740992"));
    assert_false(number_loses_digits("00000000000000000000"));
    assert_false(number_loses_digits("18446744073709551616"));
    assert_true(number_loses_digits("-9007199254740993"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integers_reach_both_ends_and_no_further),
        cmocka_unit_test(values_that_a_type_cannot_hold_are_refused),
        cmocka_unit_test(only_decimal_numbers_are_numbers),
        cmocka_unit_test(floats_print_short_and_stay_floats),
        cmocka_unit_test(every_float_reads_back),
        cmocka_unit_test(integers_that_f64_would_round_are_known),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
