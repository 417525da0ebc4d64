#include "tests/unit/cli/support.h"

#include "client/cli/files/text.h"
#include "proto/dtype.h"

struct sample {
    const char *text;
    const char *expected;
    struct text_options options;
};

#define NAMED(name)                                                                                \
    { .column_name = (name) }
#define NUMBERED(number)                                                                           \
    { .column_number = (number) }

/* Gives "DTYPE SHAPE ROW/ROW/" and then any note, or else the error. Free it. */
static char *outcome(const char *text, size_t size, const struct text_options *options) {
    struct array array = {0};
    struct notes notes;
    struct error error;
    if (!text_parse(text, size, options, &array, &notes, &error))
        return strdup(error.message);
    char *result = NULL;
    FILE *stream = open_memstream(&result, &size);
    fprintf(stream, "%s %s ", dtype_name(array.layout.dtype),
            layout_shape_text(&array.layout).text);
    text_write(stream, &array, ' ');
    for (size_t kind = 0; kind < NOTE_KINDS; kind++)
        fputs(notes.of[kind].message, stream);
    fclose(stream);
    array_free(&array);
    for (char *c = result; (c = strchr(c, '\n'));)
        *c = '/';
    return result;
}

static void check(const struct sample *samples, size_t count, bool whole) {
    size_t failures = 0;
    for (const struct sample *sample = samples; sample < samples + count; sample++) {
        char *result = outcome(sample->text, strlen(sample->text), &sample->options);
        if (whole ? strcmp(result, sample->expected) != 0 : !strstr(result, sample->expected)) {
            print_error("%s\ngives: %s\nnot:   %s\n", sample->text, result, sample->expected);
            failures++;
        }
        free(result);
    }
    assert_int_equal(failures, 0);
}

static void check_all_give(const char *const *texts, struct text_options options,
                           const char *expected) {
    for (; *texts; texts++)
        check(&(struct sample){*texts, expected, options}, 1, true);
}

static void a_matrix_as_people_save_it(void **state) {
    (void)state;
    static const char *const texts[] = {
        "1.5,2,3\n4,5,6\n",
        "1.5;2;3\r\n4;5;6",
        "1.5\t2\t3\r4\t5\t6\r",
        "1.5|2|3\n4|5|6\n",
        "  1.5 \t 2   3  \n\t4 5 6\n",
        "1.5, 2 , 3\n4, 5, 6\n",
        "\ufeff1.5,2,3\n4,5,6\n",
        "\"1.5\",\"2\",\" 3 \"\n\"4\",\"5\",\"6\"\n\"\",\"\",\"\"\n",
        "1.5,2,3,\n4,5,6,,\n",
        "\n \n1.5,2,3\n\n,,\n4,5,6\n\n",
        "x10,x11,x12\n1.5,2,3\n4,5,6\n",
        "\"a, b\",\"two\nlines\",c\n1.5,2,3\n4,5,6\n",
        "count of 5\" disks,b,c\n1.5,2,3\n4,5,6\n",
        "sep=;\na;b;c\n1.5;2;3\n4;5;6\n",
        "Readings\n1.5,2,3\n4,5,6\n",
        "Sales report 2024,,\nExported 2024-01-15 10:30,,\n,,\na,b,c\n1.5,2,3\n4,5,6\n",
        "Year:,2024\na,b,c\n1.5,2,3\n4,5,6\n",
        "Sales report 2024\na b c\n1.5 2 3\n4 5 6\n",
        "first value  second value  third\n1.5 2 3\n4 5 6\n",
        "# made on 3 May\n# a b c\n1.5 2 3\n4 5 6\n",
        "a b c\n# run 1\n1.5 2 3\n# 7 8 9\n4 5 6\n# end\n",
        "# \"from\n1.5 2 3\n# here\"\n4 5 6\n",
        "Author,Bob\nYear,2024\na b c\n1.5 2 3\n4 5 6\n",
        NULL,
    };
    check_all_give(texts, (struct text_options){0}, "f64 [2, 3] 1.5 2.0 3.0/4.0 5.0 6.0/");
}

static void a_column_as_people_save_it(void **state) {
    (void)state;
    static const char *const texts[] = {
        "name,price,note\npen,3,blue\n\"ink, red\",40,\n",
        "\ufeffPRICE;name\r\n3;pen, blue\r\n40;ink\r\n",
        "Prices, May 2024\n\nname\t price \npen 2\t3\nink\t40\n",
        "Shop,Main Street\nname,price\n\"pen\nblue\",3\nink,40\n",
        "Price,price,2024\n1,3,5\n2,40,6\n",
        ",price\n0,3\n1,40\n",
        "# name price\npen 3\n\"red ink\" 40\n",
        "Price list\nprice\n3\n40\n",
        "Price list\n\"\"\nprice\n3\n40\n",
        "day,price\n2024 01 15,3\n2024 01 16,40\n",
        "price,sizes\n3,1;2;3\n40,4;5;6\n",
        NULL,
    };
    check_all_give(texts, (struct text_options)NAMED("price"), "i64 [2] 3/40/");
}

static void shapes_and_types(void **state) {
    (void)state;
    static const struct sample samples[] = {
        {"", "i64 [0] ", {0}},
        {"7", "i64 [1] 7/", {0}},
        {"1 2 3\n", "i64 [1, 3] 1 2 3/", {0}},
        {"unit price\n1\n2\n", "i64 [2] 1/2/", {0}},
        {"1,\n2,\n", "i64 [2] 1/2/", {0}},
        {"-0\nNaN\n-INF\n", "f64 [3] -0.0/nan/-inf/", {0}},
        {"9007199254740993\n", "i64 [1] 9007199254740993/", {0}},
        {"18446744073709551616\n0.5\n", "f64 [2] 1.8446744073709552e+19/0.5/", {0}},
        {"9007199254740993\n", "f64 [1] 9007199254740992.0/", {.dtype = VKM_F64}},
        {"1e3\n2.0\n", "u32 [2] 1000/2/", {.dtype = VKM_U32}},
        {"True\nFalse\n", "u8 [2] 1/0/", {0}},
        {"paid\r\nFALSE\r\n\"TRUE\"\r\n", "u8 [2] 0/1/", {0}},
        {"a;b\ntrue;false\nfalse;false\n", "f32 [2, 2] 1.0 0.0/0.0 0.0/", {.dtype = VKM_F32}},
        {"pen,True\nink,False\n", "u8 [2] 1/0/", NUMBERED(2)},
        {"true,guess\n3,4\n", "i64 [1] 3/", NAMED("true")},
        {"a,b\n", "i64 [0] ", NAMED("b")},
        {"# of items,price\n2,5\n", "i64 [1] 2/", NAMED("# of items")},
        {"pen,3\nink,4\n", "i64 [2] 3/4/", NUMBERED(2)},
        {"Stock\nname,n\npen,3\nink,4\n", "i64 [2] 3/4/", NUMBERED(2)},
        {"pen,3,\nink,4,red\n", "i64 [2] 3/4/", NUMBERED(2)},
        {"1,05\n2,50\n", "i64 [2, 2] 1 5/2 50/", {.separator = ','}},
        {"1:2\n3:4\n", "i64 [2, 2] 1 2/3 4/", {.separator = ':'}},
        {"2023 2024\n1 2\n", "i64 [1, 2] 1 2/", {.skip_lines = 1, .has_skip_lines = true}},
    };
    check(samples, COUNT(samples), true);
}

static void faults_are_named_by_line_and_column(void **state) {
    (void)state;
    static const struct sample samples[] = {
        {"1\n2\nthree\n4\n", "line 3, column 1: 'three' is not a number", {0}},
        {"a,b\r\n\r\n1,2\r\n3,x\r\n", "line 4, column 2: 'x' is not a number", {0}},
        {"a,b\n\"p\nq\",1\nr,x\n", "line 4, column 2: 'x'", NAMED("b")},
        {"1 2\n3 4\nTotal\n", "line 3, column 1: 'Total'", {0}},
        {"abc\n", "line 1, column 1: 'abc'", {0}},
        {"name,n\npen,3\n", "line 2, column 1: 'pen' is not a number; pick a column", {0}},
        {"1,,3\n4,5,6\n", "line 1, column 2: the cell is empty", {0}},
        {"a,b\n1,\n3,4\n", "line 2, column 2: the cell is empty", {0}},
        {"a\n1\n\"\"\n3\n", "line 3, column 1: the cell is empty", {0}},
        {"unit price\n\"\"\n3\n", "line 2, column 1: the cell is empty", {0}},
        {"\"\"\n3\n", "line 1, column 1: the cell is empty", {0}},
        {"Price list\n\"\"\nprice\n3\n", "i64 [1] 3/", {0}},
        {"1 2 3\n4 5\n", "line 2 has 2 columns, but line 1 has 3", {0}},
        {"1\n2 3\n4 5\n6 7\n", "line 2 has 2 columns, but line 1 has 1", {0}},
        {"a,b\n1,2\n3,4,5\n", "line 3 has 3 columns, but line 1 has 2", NAMED("a")},
        {"a,b\n1,\"x\n2,y\n", "line 2: a quote is opened and not closed", NAMED("a")},
        {"a,b\n1,\"x\n2,\"y\"\n", "line 2: a quote is opened and not closed", NAMED("a")},
        {"1\n9223372036854775808\n", "line 2, column 1: '9223372036854775808' is out of", {0}},
        {"9007199254740993\n0.5\n", "line 1, column 1: '9007199254740993' would lose", {0}},
        {"1\n-1\n", "line 2, column 1: '-1' is out of range for u32", {.dtype = VKM_U32}},
        {"a,b\n1,2\n", "no column is named 'c'; line 1 has 'a', 'b'", NAMED("c")},
        {"a,b\nx,1\nTotal:,1\n", "1/1/line 3: the row 'Total:' is read as data", NAMED("b")},
        {"1\nFalse\n", "line 2, column 1: 'False' is not a number; among numbers, write", {0}},
        {"True\n2\n", "line 2, column 1: '2' is not true or false", {0}},
        {"a,b\n1,true\n2,\n", "line 3, column 2: '' is not true or false", NAMED("b")},
        {"1\n\ufeff2\n", "may be an invisible one", {0}},
        {"1\n2\n", "more than the number of lines, 2", {.skip_lines = 3}},
        {"a,a\n1,2\n", "2 columns are named 'a'", NAMED("a")},
        {"a,b\n1,2\n", "there is no column 3", NUMBERED(3)},
    };
    check(samples, COUNT(samples), false);
}

static void a_bad_first_row_is_not_taken_for_a_heading(void **state) {
    (void)state;
    static const struct sample samples[] = {
        {"1O\n2\n", "line 1, column 1: '1O' is not a number", {0}},
        {"l2\n2\n", "line 1, column 1: 'l2' is not a number", {0}},
        {"\uff15\n2\n", "line 1, column 1", {0}},
        {"$5\n2\n", "line 1, column 1: '$5' is not a number", {0}},
        {"N/A\n2\n", "line 1, column 1: 'N/A' is not a number; write a missing value", {0}},
        {"#DIV/0!\n2\n", "line 1, column 1", {0}},
        {"x,2\n3,4\n", "line 1, column 1: 'x' is not a number", {0}},
        {"x 2\n3 4 5\n", "line 1, column 1: 'x' is not a number", {0}},
        {"value\noops\n2\n", "line 2, column 1: 'oops' is not a number", {0}},
        {"a,b\nx,2\n3,4\n", "line 2, column 1: 'x' is not a number", {0}},
        {"a,b\noops\n3,4\n", "line 2, column 1: 'oops' is not a number", {0}},
        {"# a\n1O\n2\n", "line 2, column 1: '1O' is not a number", {0}},
        {"name,n\npen,lots\nink,4\n", "line 2, column 2: 'lots'", NUMBERED(2)},
        {"name,n\n\npen,lots\nink,4\n", "'lots'", NUMBERED(2)},
        {"name,n\npen,lots\nink,4\n", "line 2, column 2: 'lots'", NAMED("n")},
        {"pen,1O\nink,4\n", "line 1, column 2: '1O'", NUMBERED(2)},
        {"ink,4\nname,n\npen,3\n", "no column is named 'n'", NAMED("n")},
        {"x12\n2\n", "2/line 1: 'x12' is taken as a header", {0}},
        {"unit price\noops\n2\n", "2/line 2: 'oops' is taken as a header", {0}},
    };
    check(samples, COUNT(samples), false);
}

static void commas_within_numbers_never_pass_in_silence(void **state) {
    (void)state;
    static const struct sample samples[] = {
        {"1,5;2,5\n3,5;4\n", "line 1, column 1: '1,5' is not a number; it has a decimal", {0}},
        {"1,5 2,5\n3,5 4,5\n", "line 1, column 1: '1,5' is not a number; it has a", NUMBERED(1)},
        {"a,b\n\"1,234.5\",2\n", "line 2, column 1: '1,234.5' is not a number; it has a", {0}},
        {"1\n2\n3,5\n", "line 3, column 1: '3,5' is not a number; it has a decimal comma", {0}},
        {"1,5\n2,5\n3\n", "a decimal comma or a thousands separator", {0}},
        {"value\n1,5\n2,5\n", "line 2: '1,5' could be 2 columns, or one number", {0}},
        {"1,000\n2,500\n", "line 1: '1,000' could be 2 columns, or one number", {0}},
        {"1 000\n2 500\n", "line 1: '1 000' could be 2 columns, or one number", {0}},
        {"a;b\n2,5;12.000\n", "line 2, column 2: the point in '12.000' could", NAMED("b")},
        {"1,5\n2,25\n", "1 5/2 25/line 1: '1,5' is read as 2 columns", {0}},
        {"1 234\n2 500\n", "line 1: '1 234' is read as 2 columns", {0}},
        {"1,234.5\n2,500.25\n", "line 1: '1,234.5' is read as 2 columns", {0}},
    };
    check(samples, COUNT(samples), false);
}

static void doubtful_readings_are_noted(void **state) {
    (void)state;
    static const struct sample samples[] = {
        {"pen,\nink,4\n", "4/line 1: 'pen,' has fewer columns", NUMBERED(2)},
        {"name,n\npen,1,500\n", "1/line 1: 'name,n' has fewer columns", NUMBERED(2)},
        {"a,b\n1,5,2,5\n", "line 1: 'a,b' has fewer columns", {0}},
        {",a\n0,5\n1,7\n", "0 5/1 7/line 1: column 1 has no name", {0}},
        {",2023\npen,5\n", "2023/5/line 1 starts with an empty cell", NUMBERED(2)},
        {"day\tn\n2024 01 15\t7\n2024 01 16\t8\n", "7/8/the rows could be split", NUMBERED(2)},
        {"2024 01 15,7\n", "line 1: '2024 01 15,7' is split at its blanks", NUMBERED(2)},
        {"id,n\n# 2,5\n3,4\n", "[1] 4/line 2: '# 2,5' is taken as a comment", NUMBERED(2)},
        {"id,n\n3,4\n# 2,5\n", "[1] 4/line 3: '# 2,5' is taken as a comment", NAMED("n")},
        {"# my data\n1,2\n3,4\n", "1 2/3 4/line 2: '1,2' is read as 2 columns", {0}},
        {"id,q1\nx,1\nTotal,1\n", "confirms itline 3: the row 'Total'", NUMBERED(2)},
    };
    check(samples, COUNT(samples), false);
}

static void utf16_is_refused(void **state) {
    (void)state;
    static const char text[] = {'\xff', '\xfe', '1', 0, '\n', 0, 0};
    char *result = outcome(text, sizeof text - 1, &(struct text_options){0});
    assert_says(result, "UTF-16");
    free(result);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_matrix_as_people_save_it),
        cmocka_unit_test(a_column_as_people_save_it),
        cmocka_unit_test(shapes_and_types),
        cmocka_unit_test(faults_are_named_by_line_and_column),
        cmocka_unit_test(a_bad_first_row_is_not_taken_for_a_heading),
        cmocka_unit_test(commas_within_numbers_never_pass_in_silence),
        cmocka_unit_test(doubtful_readings_are_noted),
        cmocka_unit_test(utf16_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
