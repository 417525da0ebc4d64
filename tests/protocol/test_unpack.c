/* The bounds on untrusted msgpack, and the escaping of untrusted text. */
#include "proto/bounds.h"
#include "proto/printable.h"
#include "proto/unpack.h"
#include "tests/support/unit.h"

static vkm_status parse(const void *bytes, size_t size) {
    msgpack_unpacked parsed;
    struct error error;
    bool ok = unpack_message(bytes, size, &parsed, &error);
    msgpack_unpacked_destroy(&parsed);
    return ok ? VKM_OK : error.status;
}

/* Followed by zeroes, every format is a whole value at just one length. */
TEST(every_format_has_the_length_that_msgpack_gives_it) {
    for (int first = 0; first < 256; first++) {
        const char bytes[40] = {(char)first};
        size_t length = 0;
        msgpack_unpacked parsed;
        msgpack_unpacked_init(&parsed);
        bool valid = msgpack_unpack_next(&parsed, bytes, sizeof bytes, &length) > 0;
        msgpack_unpacked_destroy(&parsed);
        assert_int_equal(valid, first != 0xc1);
        for (size_t size = 0; size <= sizeof bytes; size++)
            assert_int_equal(parse(bytes, size),
                             valid && size == length ? VKM_OK : VKM_BAD_MESSAGE);
    }
}

TEST(a_count_is_bounded_by_the_bytes_left) {
    assert_int_equal(parse("\xdd\xff\xff\xff\xff", 5), VKM_BAD_MESSAGE);
    assert_int_equal(parse("\xdf\xff\xff\xff\xff\1\1", 7), VKM_BAD_MESSAGE);
    assert_int_equal(parse("\xc9\xff\xff\xff\xff\1", 6), VKM_BAD_MESSAGE);
}

TEST(nesting_and_values_have_exact_limits) {
    static uint8_t bytes[UNPACK_MAX_VALUES + 5];
    memset(bytes, 0x91, PROTO_MAX_NESTING + 1);
    assert_int_equal(parse(bytes + 1, PROTO_MAX_NESTING + 1), VKM_OK);
    assert_int_equal(parse(bytes, PROTO_MAX_NESTING + 2), VKM_TOO_LARGE);

    memset(bytes, 0, sizeof bytes);
    bytes[0] = 0xdd;
    bytes[3] = bytes[4] = 0xff;
    assert_int_equal(parse(bytes, sizeof bytes - 1), VKM_OK);
    bytes[2] = 1;
    bytes[3] = bytes[4] = 0;
    assert_int_equal(parse(bytes, sizeof bytes), VKM_TOO_LARGE);
}

TEST(names_come_out_as_plain_utf8) {
    const char *const cases[][2] = {
        {"größe € 😀 %s", "größe € 😀 %s"},
        {"a\n\x1b[0m\x7f", "a\\x0a\\x1b[0m\\x7f"},
        {"\xc2\x9b", "\\xc2\\x9b"},                   /* a control */
        {"\xc0\xaf\xff", "\\xc0\\xaf\\xff"},          /* overlong */
        {"\xed\xa0\x80", "\\xed\\xa0\\x80"},          /* a surrogate */
        {"\xf4\x90\x80\x80", "\\xf4\\x90\\x80\\x80"}, /* past the last code */
        {"\xe2\x82", "\\xe2\\x82"},                   /* cut short */
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct printable_name name = printable_name(cases[i][0], strlen(cases[i][0]));
        assert_string_equal(name.text, cases[i][1]);
    }
}

TEST(long_text_is_cut_between_characters) {
    char out[10];
    printable_copy(out, sizeof out, "€€€", 9);
    assert_string_equal(out, "€€€");
    printable_copy(out, sizeof out, "a€€€", 10);
    assert_string_equal(out, "a€...");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_format_has_the_length_that_msgpack_gives_it),
        cmocka_unit_test(a_count_is_bounded_by_the_bytes_left),
        cmocka_unit_test(nesting_and_values_have_exact_limits),
        cmocka_unit_test(names_come_out_as_plain_utf8),
        cmocka_unit_test(long_text_is_cut_between_characters),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
