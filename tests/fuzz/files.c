/* Fuzzes the command's readers of files. An input is the options for a file, and then the file. An
 * array that is read must come back the same when it is written and read again. */
#include <sys/mman.h>
#include <unistd.h>

#include "client/cli/files/input.h"
#include "client/cli/files/npy.h"
#include "client/cli/files/number.h"
#include "client/cli/files/output.h"
#include "tests/fuzz/fuzz.h"

#define NAME_BYTES 4

enum {
    HAS_SHAPE = 1,
    HAS_STRIDES = 2,
    IS_PACKED = 4,
    HAS_SKIP = 8,
    BY_NAME = 16,
    IMPLIED = 32,
    HAS_NOTATION = 64,
    ALLOWS_WORDS = 128
};

/* take_number() returns a number that is mostly small, and otherwise near a power of two. */
static uint64_t take_number(struct source *source) {
    uint64_t byte = take(source, 1);
    return byte < 128 ? byte : (UINT64_C(1) << byte % 64) - byte / 64 % 2;
}

static void take_layout(struct source *source, uint64_t flags, struct layout_options *given) {
    struct layout *layout = &given->layout;
    given->has_shape = flags & HAS_SHAPE;
    layout->ndim = given->has_shape ? take(source, 1) % (VKM_MAX_DIMS + 1) : 0;
    for (uint32_t axis = 0; axis < layout->ndim; axis++)
        layout->shape[axis] = take_number(source);
    layout->has_strides = flags & HAS_STRIDES;
    given->stride_count = layout->has_strides ? take(source, 1) % (VKM_MAX_DIMS + 1) : 0;
    for (uint32_t axis = 0; axis < given->stride_count; axis++)
        layout->strides[axis] = take_number(source);
    if (flags & IS_PACKED) {
        layout->pack_axis = (int64_t)take(source, 1) - VKM_MAX_DIMS;
        layout->pack_lanes = take_number(source);
    }
}

static void take_notation(struct source *source, struct input *input) {
    static const char *const encodings[] = {NULL, "UTF-16", "CP1252"};
    struct text_options *text = &input->text;
    text->header = (enum header)(take(source, 1) % (HEADER_ABSENT + 1));
    text->decimal = "\0.,"[take(source, 1) % 3];
    text->dialect.comment = "\0\n#,"[take(source, 1) % 4];
    uint64_t bits = take(source, 1);
    text->skip_missing = bits & 1;
    text->refuse_missing = bits & 2;
    input->encoding = encodings[bits / 4 % 3];
}

static struct input take_options(struct source *source, char name[NAME_BYTES + 1]) {
    static const char separators[] = "\0,;\t |\n#'\\\xa0";
    struct input input = {0};
    uint64_t flags = take(source, 1);
    input.format = (enum format)(take(source, 1) % (FORMAT_TSV + 1));
    vkm_dtype *dtype = flags & IMPLIED ? &input.implied_dtype : &input.given.layout.dtype;
    *dtype = (vkm_dtype)(take(source, 1) % (VKM_BF16 + 1));
    input.text.dialect.separator = separators[take(source, 1) % sizeof separators];
    input.text.allow_words = flags & ALLOWS_WORDS;
    input.text.has_skip_lines = flags & HAS_SKIP;
    input.text.skip_lines = flags & HAS_SKIP ? take_number(source) : 0;
    for (int i = 0; flags & BY_NAME && i < NAME_BYTES; i++)
        name[i] = (char)take(source, 1);
    uint64_t number = flags & BY_NAME ? 0 : take(source, 1);
    if (number)
        snprintf(name, NAME_BYTES + 1, "%u", (unsigned)(uint8_t)number);
    input.text.column = *name ? name : NULL;
    if (flags & HAS_NOTATION)
        take_notation(source, &input);
    take_layout(source, flags, &input.given);
    return input;
}

static bool read_file(struct input input, struct source file, struct array *array) {
    static int descriptor = -1;
    static char path[32];
    if (descriptor < 0) {
        descriptor = memfd_create("input", MFD_CLOEXEC);
        snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    }
    REQUIRE(pwrite(descriptor, file.at, file.left, 0) == (ssize_t)file.left);
    REQUIRE(ftruncate(descriptor, (off_t)file.left) == 0);
    input.path = path;
    struct error error = {0};
    if (input_read(&input, array, &error))
        return true;
    require_explained(&error);
    REQUIRE(!array->block);
    return false;
}

/* input_read() leaves spare bytes after a file, in which ASan would not see a parser overrun. So
 * parse_tightly() also parses a copy of the exact size. */
static void parse_tightly(const struct input *input, struct source file) {
    bool is_npy = file.left && npy_has_magic((const char *)file.at, file.left);
    char *bytes = calloc(file.left + !is_npy, 1);
    REQUIRE(bytes);
    memcpy(bytes, file.at, file.left);
    struct array array = {0};
    struct error error;
    if (is_npy)
        npy_parse(bytes, file.left, &array, &error);
    else
        text_parse(bytes, &input->text, &array, &error);
    array_free(&array);
    free(bytes);
}

/* Text keeps neither the sign nor the payload of a NaN. */
static void require_same_values(const struct array *a, const struct array *b) {
    const struct layout *layout = &a->layout;
    REQUIRE(layout->dtype == b->layout.dtype && layout->elements == b->layout.elements);
    size_t size = dtype_size(layout->dtype);
    for (uint64_t offset = 0; offset < layout->span; offset += size) {
        const char *x = (const char *)a->data + offset, *y = (const char *)b->data + offset;
        if (memcmp(x, y, size) == 0)
            continue;
        char before[NUMBER_TEXT_BYTES], after[NUMBER_TEXT_BYTES];
        number_format(x, layout->dtype, before);
        number_format(y, layout->dtype, after);
        REQUIRE(b->from_text && strcmp(before, "nan") == 0 && strcmp(after, "nan") == 0);
    }
}

static void write_and_read(const struct array *array, enum format format) {
    char *bytes = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&bytes, &size);
    REQUIRE(stream);
    if (format == FORMAT_NPY) {
        npy_write_header(stream, &array->layout);
        fwrite(array->data, 1, array->layout.span, stream);
    } else {
        output_write_text(stream, array, '\t');
    }
    REQUIRE(fclose(stream) == 0);
    const struct input input = {.format = format,
                                .implied_dtype = array->layout.dtype,
                                .text.header = format == FORMAT_NPY ? HEADER_AUTO : HEADER_ABSENT};
    struct array again;
    REQUIRE(read_file(input, (struct source){(const uint8_t *)bytes, size}, &again));
    REQUIRE(format != FORMAT_NPY || layout_same_shape(&array->layout, &again.layout));
    require_same_values(array, &again);
    array_free(&again);
    free(bytes);
}

/* Words are coded in byte order, and each is written as one row. */
static void require_coded_words(const struct array *array) {
    const uint32_t *codes = array->data;
    REQUIRE(array->layout.dtype == VKM_U32);
    for (uint64_t i = 1; i < array->layout.elements; i++) {
        int order = strcmp(array->words[codes[i - 1]], array->words[codes[i]]);
        REQUIRE((order < 0) == (codes[i - 1] < codes[i]) && !order == (codes[i - 1] == codes[i]));
    }
    char *text = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&text, &size);
    REQUIRE(stream);
    const struct array vector = {.layout = {.ndim = 1, .elements = array->layout.elements},
                                 .data = array->data,
                                 .words = array->words};
    output_write_text(stream, &vector, ',');
    REQUIRE(fclose(stream) == 0);
    struct rows rows;
    uint64_t count = 0;
    rows_open(&rows, (struct position){text, 1}, (struct dialect){.separator = ','});
    for (; rows_next_data(&rows); count++)
        REQUIRE(rows.count == 1);
    REQUIRE(!rows.failed && count == array->layout.elements);
    rows_close(&rows);
    free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct source file = {data, size};
    char name[NAME_BYTES + 1] = "";
    const struct input input = take_options(&file, name);
    parse_tightly(&input, file);
    struct array array;
    if (!read_file(input, file, &array))
        return 0;
    const struct layout *layout = &array.layout, *given = &input.given.layout;
    require_resolved(layout);
    REQUIRE(!given->dtype || layout->dtype == given->dtype);
    REQUIRE(!input.given.has_shape || layout_same_shape(layout, given));
    if (array.from_text)
        REQUIRE(layout->dense && layout->elements <= file.left);
    else
        REQUIRE((size_t)((char *)array.data - (char *)array.block) + layout->span <= file.left);
    if (array.words)
        require_coded_words(&array);
    else if (layout->dense)
        write_and_read(&array, npy_holds(layout->dtype) && size % 2 ? FORMAT_NPY : FORMAT_TEXT);
    array_free(&array);
    return 0;
}
