/* The command's reader and writer of .npy files. */
#include "client/cli/files/npy.h"
#include "tests/support/unit.h"

struct file {
    char bytes[512];
    size_t size;
};

/* make_file() builds a version 1.0 file whose data is the bytes 0, 1, 2 and so on. */
static struct file make_file(const char *header, size_t data_bytes) {
    struct file file;
    file.size = (size_t)snprintf(file.bytes, sizeof file.bytes, "\x93NUMPY\1%c%c%c%s", 0,
                                 (int)strlen(header), 0, header);
    for (size_t i = 0; i < data_bytes; i++)
        file.bytes[file.size++] = (char)i;
    return file;
}

/* assert_refused() parses a copy of the exact size, so that a sanitizer sees any read past the
 * end. */
static void assert_refused(const struct file *file, const char *reason) {
    struct array array = {0};
    struct error error;
    char *copy = malloc(file->size + !file->size);
    memcpy(copy, file->bytes, file->size);
    bool parsed = npy_parse(copy, file->size, &array, &error);
    free(copy);
    assert_false(parsed);
    assert_mentions(error.message, reason);
}

TEST(big_endian_fortran_order_becomes_swapped_strides) {
    struct file file = make_file("{\"shape\":(2L,3L),'fortran_order' : True,'descr':'>u4'}\n", 24);
    struct array array = {0};
    struct error error;
    assert_true(npy_parse(file.bytes, file.size, &array, &error));
    assert_int_equal(array.layout.dtype, VKM_U32);
    assert_string_equal(layout_shape_text(&array.layout).text, "[2, 3]");
    assert_int_equal(array.layout.strides[0], 1);
    assert_int_equal(array.layout.strides[1], 2);
    assert_memory_equal(array.data, "\3\2\1\0\7\6\5\4", 8);
}

TEST(narrow_types_are_read_in_either_byte_order) {
    static const struct {
        const char *descr;
        vkm_dtype dtype;
        int length;
        const char *bytes;
    } cases[] = {{"|b1", VKM_U8, 2, "\0\1"},
                 {"|i1", VKM_I8, 2, "\0\1"},
                 {"<u2", VKM_U16, 1, "\0\1"},
                 {">i2", VKM_I16, 1, "\1\0"},
                 {"<f2", VKM_F16, 1, "\0\1"}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        char header[200];
        snprintf(header, sizeof header, "{'descr': '%s', 'fortran_order': False, 'shape': (%d,)}",
                 cases[i].descr, cases[i].length);
        struct file file = make_file(header, 2);
        struct array array = {0};
        struct error error;
        assert_true(npy_parse(file.bytes, file.size, &array, &error));
        assert_int_equal(array.layout.dtype, cases[i].dtype);
        assert_memory_equal(array.data, cases[i].bytes, 2);
    }
}

TEST(every_truncation_is_refused) {
    struct file file = make_file("{'descr': '<f4', 'fortran_order': False, 'shape': (3,), }\n", 12);
    while (file.size--)
        assert_refused(&file, file.size < 6 ? "not a .npy file" : "truncated");
}

TEST(bad_headers_are_refused_by_cause) {
    static const char *const cases[][2] = {
        {"'descr': '<c8', 'shape': ()", "dtype '<c8' is not supported"},
        {"'descr': '|O', 'shape': ()", "dtype '|O' is not supported"},
        {"'descr': '<f16', 'shape': ()", "dtype '<f16' is not supported"},
        {"'descr': '<', 'shape': ()", "dtype '<' is not supported"},
        {"'descr': [('a', '<f4')], 'shape': ()", "structured"},
        {"'descr': '<f4'", "lacks descr, fortran_order or shape"},
        {"'descr': '<f4', 'shape': (-1,)", "damaged"},
        {"'descr': '<f4', 'shape': (1 1)", "damaged"},
        {"'descr': '<f4', 'shape': (99999999999999999999,)", "damaged"},
        {"'descr': '<f4', 'shape': (), 'more': 1", "damaged"},
        {"'descr': '<f4', 'shape': (1,1,1,1,1,1,1,1,1)", "9 dimensions"},
        {"'descr': '<f4', 'shape': (4294967296, 4294967296)", "past the limit"},
        {"'descr': '<f2', 'shape': ()", "goes on after its array"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        char header[200];
        snprintf(header, sizeof header, "{'fortran_order': False, %s}", cases[i][0]);
        struct file file = make_file(header, 4);
        assert_refused(&file, cases[i][1]);
    }
    assert_refused(&(struct file){"\x93NUMPY\2\0\xff\xff\xff\xff", 12}, "the limit is 10000");
    assert_refused(&(struct file){"\x93NUMPY\4\0\0\0\0\0", 12}, "version 4.0");
}

TEST(written_headers_are_aligned_and_read_back) {
    struct layout layout = {.dtype = VKM_F16, .shape = {0, 1000, 1000, 1000, 1, 2, 3, 4}};
    for (layout.ndim = 1; layout.ndim <= VKM_MAX_DIMS; layout.ndim++) {
        struct file file;
        struct array array = {0};
        struct error error;
        FILE *stream = fmemopen(file.bytes, sizeof file.bytes, "w");
        npy_write_header(stream, &layout);
        file.size = (size_t)ftell(stream);
        fclose(stream);
        assert_int_equal(file.size % 64, 0);
        assert_true(npy_parse(file.bytes, file.size, &array, &error));
        assert_int_equal(array.layout.dtype, VKM_F16);
        assert_true(layout_same_shape(&array.layout, &layout));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(big_endian_fortran_order_becomes_swapped_strides),
        cmocka_unit_test(narrow_types_are_read_in_either_byte_order),
        cmocka_unit_test(every_truncation_is_refused),
        cmocka_unit_test(bad_headers_are_refused_by_cause),
        cmocka_unit_test(written_headers_are_aligned_and_read_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
