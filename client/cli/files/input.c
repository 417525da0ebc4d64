#include "client/cli/files/input.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <inttypes.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>
#include <unistd.h>

#include "client/cli/files/block.h"
#include "client/cli/files/destination.h"
#include "client/cli/files/npy.h"
#include "proto/containers.h"
#include "proto/dtype.h"

/* Each read has space for at least this much, which is a pipe's usual capacity. */
#define READ_BYTES 65536

bool layout_options_apply(const struct layout_options *options, struct layout *layout,
                          struct error *error) {
    if (options->layout.has_strides && options->stride_count != layout->ndim)
        return BAD(error, "shape %s needs %" PRIu32 " strides, not %" PRIu32,
                   layout_shape_text(layout).text, layout->ndim, options->stride_count);
    layout->has_strides = options->layout.has_strides;
    memcpy(layout->strides, options->layout.strides, sizeof layout->strides);
    layout->pack_axis = options->layout.pack_axis;
    layout->pack_lanes = options->layout.pack_lanes;
    return layout_resolve(layout, error);
}

const char *input_name(const struct input *input) {
    return path_is_standard(input->path) ? "standard input" : input->path;
}

const char *input_array_name(const struct input *input) {
    return path_array_name(input->path);
}

vkm_dtype input_dtype(const struct input *input) {
    return input->given.layout.dtype ? input->given.layout.dtype : input->implied_dtype;
}

bool input_stat(const struct input *input, struct stat *status) {
    return !input_array_name(input) &&
           (path_is_standard(input->path) ? fstat(STDIN_FILENO, status)
                                          : stat(input->path, status)) == 0;
}

bool inputs_share_file(const struct input *a, const struct input *b) {
    struct stat first, second;
    return strcmp(a->path, b->path) == 0 ||
           (input_stat(a, &first) && input_stat(b, &second) && same_file(&first, &second));
}

bool inputs_share_stream(const struct input *a, const struct input *b) {
    struct stat status;
    return (path_is_standard(a->path) && path_is_standard(b->path)) ||
           (inputs_share_file(a, b) && input_stat(a, &status) && S_ISFIFO(status.st_mode));
}

static enum format named_format(const struct input *input) {
    return input->format ? input->format : format_of_path(input->path);
}

static bool has_text_options(const struct input *input) {
    const struct text_options *text = &input->text;
    return text->column || text->dialect.separator || text->dialect.comment || text->decimal ||
           text->header || text->has_skip_lines || text->skip_missing || input->encoding;
}

enum format input_format(const struct input *input) {
    if (named_format(input))
        return named_format(input);
    bool described = input->given.layout.dtype && input->given.has_shape;
    return described && !has_text_options(input) ? FORMAT_RAW : FORMAT_TEXT;
}

/* read_all() reads to the end of the file, and puts a NUL after the data. */
static bool read_all(int fd, struct block *file, struct error *error) {
    struct stat status;
    size_t expected = fstat(fd, &status) == 0 && S_ISREG(status.st_mode) ? status.st_size : 0;
    if (!block_reserve(file, expected + READ_BYTES, error))
        return false;
    while (block_reserve(file, READ_BYTES, error)) {
        ssize_t got = read(fd, file->bytes + file->size, file->capacity - file->size);
        if (got == 0) {
            file->bytes[file->size] = '\0';
            return true;
        }
        if (got > 0)
            file->size += (size_t)got;
        else if (errno != EINTR)
            return FAIL(error, VKM_FAILED, "cannot read: %m");
    }
    return false;
}

static bool load(const char *path, struct block *file, struct error *error) {
    if (path_is_standard(path))
        return read_all(STDIN_FILENO, file, error);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return FAIL(error, VKM_FAILED, "cannot open: %m");
    bool good = read_all(fd, file, error);
    close(fd);
    return good;
}

/* True if the bytes parse as text. Ambiguous text counts too, so several sets of options are
 * tried. */
static bool reads_as_text(const struct block *file) {
    static const struct text_options readings[] = {
        {.dtype = VKM_F64, .decimal = '.', .is_csv = true},
        {.dtype = VKM_F64, .dialect.separator = ',', .header = HEADER_ABSENT},
        {.dtype = VKM_F64, .decimal = ',', .header = HEADER_ABSENT}};
    if (memchr(file->bytes, '\0', file->size))
        return false;
    bool is_text = false;
    for (size_t i = 0; i < COUNT(readings) && !is_text; i++) {
        struct array array = {0};
        is_text =
            text_parse(file->bytes, &readings[i], &array, UNREAD_ERROR) && array.layout.elements;
        array_free(&array);
    }
    return is_text;
}

static bool parse_raw(const struct input *input, const struct block *file, struct array *array,
                      struct error *error) {
    struct layout *layout = &array->layout;
    *layout = input->given.layout;
    layout->dtype = input_dtype(input);
    array->data = file->bytes;
    if (!layout->dtype)
        return BAD(error, "raw data needs --dtype");
    /* Text can have just the size of the raw array, as "1.5\n" has that of an f32. */
    if (!named_format(input) && reads_as_text(file))
        return BAD(error,
                   "--dtype with --shape means raw data, but this reads as text; give --format "
                   "text or --format raw");
    if (!input->given.has_shape) {
        if (file->size % dtype_size(layout->dtype))
            return BAD(error, "%zu bytes are not a whole number of %s elements", file->size,
                       dtype_name(layout->dtype));
        layout->ndim = 1;
        layout->shape[0] = file->size / dtype_size(layout->dtype);
    }
    if (!layout_options_apply(&input->given, layout, error))
        return false;
    if (layout->has_strides ? file->size >= layout->span : file->size == layout->span)
        return true;
    return BAD(error, "raw %s %s needs %" PRIu64 " bytes, and there are %zu%s",
               dtype_name(layout->dtype), layout_shape_text(layout).text, layout->span, file->size,
               named_format(input) ? "" : "; if this is text, give --format text");
}

bool input_apply_options(const struct input *input, struct layout *layout, struct error *error) {
    const struct layout_options *given = &input->given;
    if (given->layout.has_strides || given->layout.pack_lanes)
        return BAD(error, "strides and packing are for raw data only");
    if (given->layout.dtype && given->layout.dtype != layout->dtype)
        return BAD(error, "it holds %s, not %s; an operation's --out-dtype converts its result",
                   dtype_name(layout->dtype), dtype_name(given->layout.dtype));
    if (!given->has_shape || layout_same_shape(&given->layout, layout))
        return true;
    if (!layout->dense)
        return BAD(error, "an array in Fortran order cannot take another shape");
    struct layout reshaped = given->layout;
    reshaped.dtype = layout->dtype;
    if (!layout_resolve(&reshaped, error))
        return false;
    if (reshaped.elements != layout->elements)
        return BAD(error, "shape %s needs %" PRIu64 " numbers, and there are %" PRIu64,
                   layout_shape_text(&reshaped).text, reshaped.elements, layout->elements);
    *layout = reshaped;
    return true;
}

/* check_signature() refuses, by name, the common formats that the command does not read. */
static bool check_signature(const struct block *file, struct error *error) {
    static const struct {
        const char *signature, *message;
    } foreign[] = {
        {"\x1f\x8b", "gzip data; pipe it through gunzip"},
        {"BZh91AY", "bzip2 data; pipe it through bunzip2"},
        {"\xfd"
         "7zXZ",
         "xz data; pipe it through unxz"},
        {"\x28\xb5\x2f\xfd", "zstd data; pipe it through unzstd"},
        {"PK\3\4", "a zip archive, such as .npz or .xlsx; unzip an array, or save a sheet as CSV"},
        {"PAR1\x15", "a Parquet file; save its columns as .npy or CSV"},
        {"%%MatrixMarket", "a Matrix Market file; save the matrix as .npy or CSV"},
    };
    for (size_t i = 0; i < COUNT(foreign); i++) {
        if (strncasecmp(file->bytes, foreign[i].signature, strlen(foreign[i].signature)) == 0)
            return FAIL(error, VKM_UNSUPPORTED, "this is %s", foreign[i].message);
    }
    return true;
}

/* convert_to_utf8() converts a file from the encoding that iconv knows by that name. */
static bool convert_to_utf8(const char *encoding, struct block *file, struct error *error) {
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return BAD(error, "--encoding '%s' is unknown; 'iconv -l' lists the names", encoding);
    /* A byte becomes at most one character, which takes up to four. */
    struct block text = {0};
    bool good = block_reserve(&text, 4 * file->size + 1, error);
    char *from = file->bytes, *to = text.bytes;
    size_t left = file->size, capacity = 4 * file->size;
    good = good && (iconv(converter, &from, &left, &to, &capacity) != (size_t)-1 ||
                    BAD(error, "byte %zu is not valid %s; give the file's own --encoding",
                        file->size - left + 1, encoding));
    iconv_close(converter);
    if (good)
        text.bytes[text.size = (size_t)(to - text.bytes)] = '\0';
    free(file->bytes);
    *file = text;
    return good;
}

static bool parse_text(const struct input *input, struct block *file, struct array *array,
                       struct error *error) {
    struct text_options text = input->text;
    text.dtype = input_dtype(input);
    text.is_csv = named_format(input) == FORMAT_CSV;
    /* Below its first lines, which the user may skip, a Matrix Market file is a table. */
    bool is_skipped = text.skip_lines && *file->bytes == '%';
    char first_line[sizeof array->first_line] = "";
    const char *line = file->bytes + strspn(file->bytes, "\r\n");
    memcpy(first_line, line, MIN(strcspn(line, "\r\n"), sizeof first_line - 1));
    if (!(is_skipped || check_signature(file, error)) ||
        (input->encoding && !convert_to_utf8(input->encoding, file, error)))
        return false;
    if (memchr(file->bytes, '\0', file->size))
        return BAD(error,
                   "this is UTF-16 or binary; give --encoding UTF-16, or --dtype and --shape");
    if (!text_parse(file->bytes, &text, array, error))
        return false;
    memcpy(array->first_line, first_line, sizeof first_line);
    return input_apply_options(input, &array->layout, error);
}

static bool parse(const struct input *input, struct block *file, struct array *array,
                  struct error *error) {
    enum format format =
        !input->format && npy_has_magic(file->bytes, file->size) ? FORMAT_NPY : input_format(input);
    if (format != FORMAT_NPY && format != FORMAT_RAW)
        return parse_text(input, file, array, error);
    if (has_text_options(input))
        return BAD(error, "an option for text is given, and this is %s data",
                   format_names[format - 1]);
    bool good = format == FORMAT_RAW ? parse_raw(input, file, array, error)
                                     : npy_parse(file->bytes, file->size, array, error) &&
                                           input_apply_options(input, &array->layout, error);
    /* Raw data may start with any bytes, so a signature only explains a failure. */
    if (!good)
        check_signature(file, error);
    array->block = file->bytes;
    file->bytes = NULL;
    return good;
}

/* load_shared() copies the stream's bytes, with their NUL, and reads them first if no one has. */
static bool load_shared(const char *path, struct block *stream, struct block *file,
                        struct error *error) {
    if ((!stream->bytes && !load(path, stream, error)) ||
        !block_reserve(file, stream->size + 1, error))
        return false;
    memcpy(file->bytes, stream->bytes, stream->size + 1);
    file->size = stream->size;
    return true;
}

bool input_read(const struct input *input, struct array *array, struct error *error) {
    struct block file = {0};
    *array = (struct array){0};
    bool good = (input->shared_stream ? load_shared(input->path, input->shared_stream, &file, error)
                                      : load(input->path, &file, error)) &&
                parse(input, &file, array, error);
    free(file.bytes);
    if (!good)
        array_free(array);
    return good;
}
