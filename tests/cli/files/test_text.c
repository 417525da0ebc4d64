/* The command's reader of text: the tables that it accepts, and the errors for the others. */
#include "client/cli/files/output.h"
#include "client/cli/files/text/text.h"
#include "proto/dtype.h"
#include "tests/support/unit.h"

struct sample {
    const char *text;
    const char *expected;
    struct text_options options;
};

#define NAMED(name, ...)                                                                           \
    { .column = (name), __VA_ARGS__ }
#define NUMBERED(number, ...) NAMED(#number, __VA_ARGS__)

/* outcome() returns the error, or "DTYPE SHAPE ROW/ROW/" followed by an x for each value to skip
 * and a dot for each other. The caller frees the string. */
static char *outcome(const char *text, const struct text_options *options) {
    struct array array = {0};
    struct error error;
    if (!text_parse(text, options, &array, &error))
        return strdup(error.message);
    char *result = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&result, &size);
    fprintf(stream, "%s %s ", dtype_name(array.layout.dtype),
            layout_shape_text(&array.layout).text);
    output_write_text(stream, &array, ' ');
    for (size_t i = 0; array.missing && i < array.layout.elements; i++)
        fputc(array.missing[i] ? 'x' : '.', stream);
    fclose(stream);
    array_free(&array);
    for (char *c = result; (c = strchr(c, '\n'));)
        *c = '/';
    return result;
}

static bool gives(const char *text, const struct text_options *options, const char *expected,
                  bool whole) {
    char *result = outcome(text, options);
    bool good = whole ? strcmp(result, expected) == 0 : strstr(result, expected) != NULL;
    if (!good)
        print_error("%s\ngives: %s\nnot:   %s\n", text, result, expected);
    free(result);
    return good;
}

static void check(const struct sample *samples, size_t count, bool whole) {
    size_t failures = 0;
    for (const struct sample *sample = samples; sample < samples + count; sample++)
        failures += !gives(sample->text, &sample->options, sample->expected, whole);
    assert_int_equal(failures, 0);
}

static void check_all_give(const char *const *texts, struct text_options options,
                           const char *expected) {
    size_t failures = 0;
    for (; *texts; texts++)
        failures += !gives(*texts, &options, expected, true);
    assert_int_equal(failures, 0);
}

TEST(a_matrix_as_people_save_it) {
    static const char *const texts[] = {
        "1.5,2,3\n4,5,6\n",
        "1.5;2;3\r\n4;5;6",
        "1.5\t2\t3\r4\t5\t6\r",
        "1.5|2|3\n4|5|6\n",
        "  1.5 \t 2   3  \n\t4 5 6\n",
        "1.5, 2 , 3\n4, 5, 6\n",
        "\ufeff1.5,2,3\n4,5,6\n",
        "\ufeff1.5\u00a0,\u200b 2,3\n\u00a0\n\ufeff4,5,6\u3000\n",
        "1.5 \u00a0 2 3\n4 5 6\u00a0\n",
        "\"1.5\",\"2\",\" 3 \"\n\"4\",\"5\",\"6\"\n\"\",\"\",\"\"\n",
        "1.5,2,3,\n4,5,6,,\n",
        "\n \n1.5,2,3\n\n,,\n4,5,6\n\n",
        "x10,x11,x12\n1.5,2,3\n4,5,6\n",
        "\"a, b\",\"two\nlines\",c\n1.5,2,3\n4,5,6\n",
        "count of 5\" disks,b,c\n1.5,2,3\n4,5,6\n",
        "sep=;\na;b;c\n1.5;2;3\n4;5;6\n",
        "Readings\n1.5,2,3\n4,5,6\n",
        "Readings,,\n1.5,2,3\n4,5,6\n",
        "1.5 2\t3\n4 5\t6\n",
        "1.5\t\t2\t3\n4\t5\t6\n",
        "Sales report 2024,,\nExported 2024-01-15 10:30,,\n,,\na,b,c\n1.5,2,3\n4,5,6\n",
        "Year:,2024\na,b,c\n1.5,2,3\n4,5,6\n",
        "Sales report 2024\na b c\n1.5 2 3\n4 5 6\n",
        "first value  second value  third\n1.5 2 3\n4 5 6\n",
        "# made on 3 May\n# a b c\n1.5 2 3\n4 5 6\n",
        "a b c\n# run 1\n1.5 2 3\n# 7 8 9\n4 5 6\n# end\n",
        "# \"from\n1.5 2 3\n# here\"\n4 5 6\n",
        "% sym weighted\n% 2 3\n%\n1.5 2 3\n  ## more\n4 5 6\n",
        "#a b c\n1.5 2 3\n4 5 6\n",
        "1.5,2,3\n# 7,8,9\n4,5,6\n",
        "a;b;c\n1,5;2;3\n4;5;6\n",
        "1,50\t2,00\t3,00\n4,00\t5,00\t6,00\n",
        "\"1,5\",2,3\n4,5,6\n",
        "a,b,c\nm,kg,s\n1.5,2,3\n4,5,6\n",
        "id,2024 sales,2025-01-31\n1.5,2,3\n4,5,6\n",
        "Author,Bob\nYear,2024\na b c\n1.5 2 3\n4 5 6\n",
        NULL,
    };
    check_all_give(texts, (struct text_options){0}, "f64 [2, 3] 1.5 2.0 3.0/4.0 5.0 6.0/");
}

TEST(a_column_as_people_save_it) {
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
        "Price\n\nid,Price\n1,3\n2,40\n",
        "2024,\nid,price\npen,3\nink,40\n",
        "2024-01-02\nid,price\n1,3\n2,40\n",
        "% of total,price\n1,3\n2,40\n",
        "#,price\n#1,3\n#ff0000,40\n",
        "item,price\nprice,3\nTotal,40\n",
        "\"\",\"price\"\n\"1\",3\n\"2\",40\n",
        "price,\n3,\n40,unnamed\n",
        "price,sizes\n3,1;2;3\n40,4;5;6\n",
        NULL,
    };
    check_all_give(texts, (struct text_options)NAMED("price"), "i64 [2] 3/40/");
}

TEST(shapes_and_types) {
    static const struct sample samples[] = {
        {"", "i64 [0] ", {0}},
        {"7", "i64 [1] 7/", {0}},
        {"1 2 3\n", "i64 [1, 3] 1 2 3/", {0}},
        {"unit price\n1\n2\n", "i64 [2] 1/2/", {0}},
        {"1,\n2,\n", "i64 [2] 1/2/", {0}},
        {"-0\nNaN\n-INF\n", "f64 [3] -0.0/nan/-inf/", {0}},
        {"9007199254740993\n", "i64 [1] 9007199254740993/", {0}},
        {"0.5\n18446744073709551616\n", "f64 [2] 0.5/1.8446744073709552e+19/", {0}},
        {"sep=,\nname,n\npen,3\n", "i64 [1] 3/", NUMBERED(2)},
        {"Day 1,Day 2\n1,2\n#", "i64 [1, 2] 1 2/", {0}},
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
        {"1,05\n2,50\n", "i64 [2, 2] 1 5/2 50/", {.dialect.separator = ','}},
        {"1,5\n2,25\n", "i64 [2, 2] 1 5/2 25/", {.is_csv = true}},
        {"100 200\n300 400\n", "i64 [2, 2] 100 200/300 400/", {0}},
        {"0 1 2\n3 4 5\n", "i64 [2, 3] 0 1 2/3 4 5/", {0}},
        {"0\t1\n1\t2\n", "i64 [2, 2] 0 1/1 2/", {0}},
        {"2000\n350\n", "i64 [2] 2000/350/", {0}},
        {"Price list\n\"\"\nprice\n3\n", "i64 [1] 3/", {0}},
        {"unit price\n\"\"\n3\n", "f64 [2] nan/3.0/", {0}},
        {"Stock\n\nprice\n\"1,5\"\n", "f64 [1] 1.5/", {0}},
        {"\"Stock\"\n\"item\";\"n\"\n\"pen\";\"3\"\n", "i64 [1] 3/", NUMBERED(2)},
        {"Sales report 2024\n1\t2\t3\n4\t5\t6\n", "i64 [2, 3] 1 2 3/4 5 6/", {0}},
        {"x12\n2\n", "i64 [1] 2/", {0}},
        {"Na\n2\n", "i64 [1] 2/", {0}},
        {"A list, May 2024\n\nvalue\n2\n", "i64 [1] 2/", {0}},
        {"item,2019,2020\npen,1,2\n", "i64 [1] 2/", NUMBERED(2020)},
        {"0,1\n5,6\n", "i64 [1] 6/", NUMBERED(1, .header = HEADER_PRESENT)},
        {"day\tn\n2024 01 15\t7\n2024 01 16\t8\n", "i64 [2] 7/8/", NAMED("n")},
        {"room,n\nRoom 12,7\nRoom 14,8\n", "i64 [2] 7/8/", NUMBERED(2)},
        {"item 1\t7\nitem 2\t8\n", "i64 [2] 7/8/", NUMBERED(2)},
        {"12:00:01,123 5\n12:00:02,456 7\n", "i64 [2] 5/7/", NUMBERED(2)},
        {"name\t\tn\npen\t\t3\nnotebook\t4\n", "i64 [2] 3/4/", NAMED("n")},
        {"1\t\n2\n\t\n,,\n3\n", "i64 [3] 1/2/3/", {0}},
        {"pen,1,2\nink,3,4\n", "i64 [2] 1/3/", NUMBERED(2)},
        {"2024 01 15,7\n2024 01 16,8\n", "i64 [2] 7/8/", NUMBERED(2, .is_csv = true)},
        {"!made by hand\n1 2\n!3 4\n", "i64 [1, 2] 1 2/", {.dialect.comment = '!'}},
        {"1:2\n3:4\n", "i64 [2, 2] 1 2/3 4/", {.dialect.separator = ':'}},
        {"2023 2024\n1 2\n", "i64 [1, 2] 1 2/", {.skip_lines = 1, .has_skip_lines = true}},
    };
    check(samples, COUNT(samples), true);
}

TEST(faults_are_named_by_line_and_column) {
    static const struct sample samples[] = {
        {"1\n2\nthree\n4\n", "line 3, column 1: 'three' is not a number", {0}},
        {"a,b\r\n\r\n1,2\r\n3,x\r\n", "line 4, column 2: 'x' is not a number", {0}},
        {"a,b\n\"p\nq\",1\nr,x\n", "line 4, column 2: 'x'", NAMED("b")},
        {"1 2\n3 4\nTotal\n", "line 3 has 1 column, but line 1 has 2", {0}},
        {"abc\n", "line 1, column 1: 'abc'", {0}},
        {"name,n\npen,3\n", "line 2, column 1: 'pen' is not a number; pick a column", {0}},
        {"a,b\n1,\n", "line 2, column 2: the value is missing, and i32", {.dtype = VKM_I32}},
        {"1\nNA\n", "line 2, column 1: the value is missing", {.refuse_missing = true}},
        {"1\nnan\n", "line 2, column 1: the value is missing", {.refuse_missing = true}},
        {"# x y\n1 2\n3 4\n", "with --skip-lines 1", {.header = HEADER_PRESENT}},
        {"value\n1,5\n2,5\n", "with --skip-lines 1", {.header = HEADER_PRESENT}},
        {"1\n-\n", "line 2, column 1: '-' is not a number", {0}},
        {"9007199254740993\nNA\n", "line 1, column 1: '9007199254740993' would lose", {0}},
        {"1\n18446744073709551615\n", "out of range for i64; give --dtype f64, or u64", {0}},
        {"a;b\n1,5;2.5\n", "line 2, column 2: '2.5' is a number only with --decimal", {0}},
        {"1.5\n", "line 1, column 1: '1.5' is a number only with --decimal", {.decimal = ','}},
        {"1.234 567\n", "line 1", {.decimal = ',', .dialect.separator = ';'}},
        {"n,gr\xf6\xdf"
         "e\n1,2\n",
         "give --encoding", NAMED("größe")},
        {"1 2 3\n4 5\n", "line 2 has 2 columns, but line 1 has 3", {0}},
        {"1\n2 3\n4 5\n6 7\n", "line 2 has 2 columns, but line 1 has 1", {0}},
        {"a,b\n1,2\n3,4,5\n", "line 3 has 3 columns, but line 1 has 2", NAMED("a")},
        {"a,b\n1,\"x\n2,y\n", "line 2: a quote is opened and not closed", NAMED("a")},
        {"a,b\n1,\"x\n2,\"y\"\n", "line 2: a quote is opened and not closed", NAMED("a")},
        {"1\n9223372036854775808\n", "line 2, column 1: '9223372036854775808' is out of", {0}},
        {"9007199254740993\n0.5\n", "line 1, column 1: '9007199254740993' would lose", {0}},
        {"1\n-1\n", "line 2, column 1: '-1' is out of range for u32", {.dtype = VKM_U32}},
        {"a,b\n1,2\n", "no column is named 'c'; line 1 has 'a,b'", NAMED("c")},
        {"1\nFalse\n", "line 2, column 1: 'False' is not a number; among numbers, write", {0}},
        {"True\n2\n", "line 2, column 1: '2' is not true or false", {0}},
        {"1\n2\u200b3\n", "may have an invisible character", {0}},
        {"1\n2\n", "more than the number of lines, 2", {.skip_lines = 3}},
        {"a,a\n1,2\n", "2 columns are named 'a'", NAMED("a")},
        {"a,b\n1,2\n", "there is no column 3", NUMBERED(3)},
    };
    check(samples, COUNT(samples), false);
}

TEST(advice_that_would_mislead_is_left_out) {
    static const struct sample samples[] = {
        {"a,b\nx,$5\n", "line 2, column 2: '$5' is not a number", NAMED("b")},
        {"a\tb\n1\t2\n",
         "no column is named 'c'; line 1 has 'a\\x09b'; if the header is further down, give "
         "--skip-lines",
         NAMED("c")},
    };
    check(samples, COUNT(samples), true);
}

TEST(a_bad_first_row_is_not_taken_for_a_heading) {
    static const struct sample samples[] = {
        {"1O\n2\n", "line 1, column 1: '1O' is not a number", {0}},
        {"l2\n2\n", "line 1, column 1: 'l2' is not a number", {0}},
        {"\uff15\n2\n", "line 1, column 1", {0}},
        {"$5\n2\n", "line 1, column 1: '$5' is not a number", {0}},
        {"EUR 100\n2\n", "line 1, column 1: 'EUR 100' is not a number", {0}},
        {"pen,about 5\nink,2\n", "line 1, column 2: 'about 5' is not a number", NUMBERED(2)},
        {"pen,100 euros\nink,2\n", "line 1, column 2: '100 euros' is not a number", NUMBERED(2)},
        {"#DIV/0!\n2\n", "line 1, column 1", {0}},
        {"x,2\n3,4\n", "line 1: 'x,2' could be a header", {0}},
        {"x 2\n3 4 5\n", "line 1: 'x 2' could be a header", {0}},
        {"value\noops\n2\n", "line 2, column 1: 'oops' is not a number", {0}},
        {"a,b\nx,2\n3,4\n", "line 2, column 1: 'x' is not a number", {0}},
        {"a,b\noops\n3,4\n", "line 2 has 1 column", {0}},
        {"# a\n1O\n2\n", "line 2, column 1: '1O' is not a number", {0}},
        {"name,n\npen,lots\nink,4\n", "line 2, column 2: 'lots'", NUMBERED(2)},
        {"name,n\n\npen,lots\nink,4\n", "'lots'", NUMBERED(2)},
        {"name,n\npen,lots\nink,4\n", "line 2, column 2: 'lots'", NAMED("n")},
        {"pen,1O\nink,4\n", "line 1, column 2: '1O'", NUMBERED(2)},
        {"ink,4\nname,n\npen,3\n", "no column is named 'n'", NAMED("n")},
        {"unit price\noops\n2\n", "line 2, column 1: 'oops' is not a number", {0}},
        {"a,b\n1,\nx,y\n3,4\n", "line 3, column 1: 'x' is not a number", {0}},
        {"a,b,c\n1,2,\na,b,c\n3,4,5\n", "line 3, column 1: 'a' is not a number", NAMED("a")},
        {"name,n\npen,1,500\n", "line ", NUMBERED(2)},
        {"a,b\n1,5,2,5\n", "line ", {0}},
    };
    check(samples, COUNT(samples), false);
}

TEST(missing_values_are_nan_or_marked) {
    static const struct sample samples[] = {
        {"1,,3\n4,5,6\n", "f64 [2, 3] 1.0 nan 3.0/4.0 5.0 6.0/", {0}},
        {"a,b\n1,\n3,4\n", "f64 [2, 2] 1.0 nan/3.0 4.0/", {0}},
        {"1.5,\n3,4\n", "f64 [2, 2] 1.5 nan/3.0 4.0/", {0}},
        {"a\n1\n\"\"\n3\n", "f64 [3] 1.0/nan/3.0/", {0}},
        {"NA\nn/a\n#N/A\nNULL\nNone\n2\n", "f32 [6] nan/nan/nan/nan/nan/2.0/", {.dtype = VKM_F32}},
        {"pen,NA\nink,4\n", "f64 [2] nan/4.0/", NUMBERED(2)},
        {"name,n\npen,\nink,4\n", "f64 [2] nan/4.0/", NUMBERED(2)},
        {"name,n\npen,\n", "f64 [1] nan/", NAMED("n")},
        {"a,b\n1,true\n2,\n", "f64 [2] 1.0/nan/", NAMED("b")},
        {"a,b\n1,\n2,true\n", "u8 [2] 0/1/x.", NAMED("b", .skip_missing = true)},
        {"NA\n9007199254740993\nnan\n", "i64 [3] 0/9007199254740993/0/x.x", {.skip_missing = true}},
    };
    check(samples, COUNT(samples), true);
}

TEST(marks_within_numbers_are_read_where_the_file_shows_them) {
    static const char *const texts[] = {
        "n;price\n1;1234,5\n2;5000\n",
        "n;price\n1;1.234,50\n2;5.000\n",
        "n;price\n1;1 234,5\n2;5\u00a0000\n",
        "n;price\n1;1'234.5\n2;5'000\n",
        "n;price\n1;1,2345E+03\n2;5000\n",
        "n\tprice\n1\t1,234.5\n2\t5,000\n",
        "n,price\n1,\"1,234.50\"\n2,\"5,000\"\n",
        "n,price\n1,\"1234,5\"\n2,5000\n",
        NULL,
    };
    check_all_give(texts, (struct text_options)NAMED("price"), "f64 [2] 1234.5/5000.0/");
    static const struct sample samples[] = {
        {"a;b\nx;5.000\ny;1.5\n", "f64 [2] 5.0/1.5/", NAMED("b")},
        {"a;b\n1.5;2.125\n", "f64 [1] 2.125/", NAMED("b")},
        {"a;b\n1,5;2,125\n", "f64 [1] 2.125/", NAMED("b")},
        {"a\tb\nx\t2.125\n", "f64 [1] 2.125/", NAMED("b")},
    };
    check(samples, COUNT(samples), true);
}

/* The refusal names the option, and with that option the text is read. */
TEST(ambiguous_text_is_refused_until_an_option_resolves_it) {
    static const char years[] = "name,code,2019,2020\nAruba,ABW,10,20\n";
    static const char titled[] = "Source,Bank\n\nname,code,2019,2020\nAruba,ABW,10,20\n";
    static const char label[] = "id,n\n# 2,5\n3,4\n";
    static const struct {
        const char *text, *option, *expected;
        struct text_options options;
    } samples[] = {
        {years, "--header", "10/", NUMBERED(3, .header = HEADER_PRESENT)},
        {years, "--no-header", "2019/10/", NUMBERED(3, .header = HEADER_ABSENT)},
        {titled, "--header", "10/", NUMBERED(3, .header = HEADER_PRESENT)},
        {titled, "--no-header", "2019/10/", NUMBERED(3, .header = HEADER_ABSENT)},
        {"0,1,2\n3,4,5\n", "--header", "3 4 5/", {.header = HEADER_PRESENT}},
        {"0 1\n0.5 2\n", "--no-header", "0.0 1.0/0.5 2.0/", {.header = HEADER_ABSENT}},
        {",7\npen,5\n", "--header", "5/", NUMBERED(2, .header = HEADER_PRESENT)},
        {"id,7\n1,5\n", "--header", "5/", NUMBERED(2, .header = HEADER_PRESENT)},
        {"100 euros\n2\n", "--header", "2/", {.header = HEADER_PRESENT}},
        {"pen,\nink,4\n", "--no-header", "nan/4.0/", NUMBERED(2, .header = HEADER_ABSENT)},
        {"pen,\nink,4\n", "--header", "4/", NUMBERED(2, .header = HEADER_PRESENT)},
        {"id,1,2,3\npen,5,6,7\n", "--header", "6/", NUMBERED(2, .header = HEADER_PRESENT)},
        {"2019,2020\n1850,1990\n", "--header", "1850 1990/", {.header = HEADER_PRESENT}},
        {"# Sales table\n2019 2020\n5 6\n", "--header", "5 6/", {.header = HEADER_PRESENT}},
        {"\"x\" \"y\"\n\"1\" 3 7\n", "--skip-lines 1", "3/", NUMBERED(2, .skip_lines = 1)},
        {"100 200\t3\n400 500\t6\n",
         "--separator",
         "100 200 3/400 500 6/",
         {.dialect.separator = SEPARATOR_BLANKS}},
        {"name price\npen 1,5\nink 2,5\n", "--separator", "1.5/2.5/", NUMBERED(2, .decimal = ',')},
        {"Shop,Main,\nitem,2019,2020\npen,1,2\n", "--skip-lines 1", "1/",
         NUMBERED(2, .skip_lines = 1, .has_skip_lines = true, .header = HEADER_PRESENT)},
        {",a\n0,5\n1,7\n", "--skip-lines 1", "0 5/1 7/", {.skip_lines = 1, .is_csv = true}},
        {label, "--comment '#' or none", "5/4/", NUMBERED(2, .dialect.comment = COMMENT_NONE)},
        {label, "--comment '#'", "4/", NAMED("n", .dialect.comment = '#')},
        {"% pen,5\nink,4\n", "--comment '%'", "4/", NUMBERED(2, .dialect.comment = '%')},
        {"1 2\n#3 4\n", "--comment '#'", "1 2/", {.dialect.comment = '#'}},
        {"1,5\n2,25\n", "--decimal ','", "1.5/2.25/", {.decimal = ','}},
        {"1,5\n2,25\n", "--separator ','", "1 5/2 25/", {.dialect.separator = ','}},
        {"1,5\n2,5\n3\n", "--decimal", "1.5/2.5/3.0/", {.decimal = ','}},
        {"price\n1,5\n2,5\n", "--decimal", "1.5/2.5/", NAMED("price", .decimal = ',')},
        {"1\n2\n3,5\n", "--decimal ','", "1.0/2.0/3.5/", {.decimal = ','}},
        {"1,5 2,5\n3,5 4\n", "--decimal ','", "1.5 2.5/3.5 4.0/", {.decimal = ','}},
        {"value\n1,5\n2,5\n", "--decimal ','", "1.5/2.5/", {.decimal = ',', .is_csv = true}},
        {"1,000\n2,500\n", "--decimal '.'", "1000/2500/", {.decimal = '.', .is_csv = true}},
        {"1,234.5\n2,500.25\n", "--decimal '.'", "1234.5/2500.25/", {.decimal = '.'}},
        {"1 000\n2 500\n", "--separator none", "1000/2500/", {.dialect.separator = SEPARATOR_NONE}},
        {"a;b\nx;5.000\ny;750\n", "--decimal", "5000/750/", NAMED("b", .decimal = ',')},
        {"a;b\nx;5.000\ny;750\n", "--decimal", "5.0/750.0/", NAMED("b", .decimal = '.')},
        {"a;b\nx;1,234\n", "--decimal", "1.234/", NAMED("b", .decimal = ',')},
        {"a\tb\n2,5\t12.000\n", "--decimal", "12000/", NAMED("b", .decimal = ',')},
        {"Prices, May\na;1,50\nb;2,25\n", "--skip-lines", "1.5/2.25/",
         NUMBERED(2, .skip_lines = 1)},
        {"2024 01 15,7\n", "--separator ','", "7/", NUMBERED(2, .dialect.separator = ',')},
    };
    size_t failures = 0;
    for (size_t i = 0; i < COUNT(samples); i++) {
        const struct text_options *options = &samples[i].options;
        const struct text_options bare = {.column = options->column, .is_csv = options->is_csv};
        char expected[64];
        snprintf(expected, sizeof expected, "] %s", samples[i].expected);
        failures += !gives(samples[i].text, &bare, samples[i].option, false);
        failures += !gives(samples[i].text, options, expected, false);
    }
    assert_int_equal(failures, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_matrix_as_people_save_it),
        cmocka_unit_test(a_column_as_people_save_it),
        cmocka_unit_test(shapes_and_types),
        cmocka_unit_test(faults_are_named_by_line_and_column),
        cmocka_unit_test(advice_that_would_mislead_is_left_out),
        cmocka_unit_test(a_bad_first_row_is_not_taken_for_a_heading),
        cmocka_unit_test(missing_values_are_nan_or_marked),
        cmocka_unit_test(marks_within_numbers_are_read_where_the_file_shows_them),
        cmocka_unit_test(ambiguous_text_is_refused_until_an_option_resolves_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
