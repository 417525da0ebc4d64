#include "client/examples/support.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "client/cli/files/destination.h"
#include "client/cli/files/input.h"
#include "client/cli/files/number.h"
#include "client/cli/files/output.h"
#include "proto/clock.h"
#include "proto/dtype.h"
#include "proto/printable.h"

void fail(const char *format, ...) {
    char line[PATH_MAX];
    va_list args;
    va_start(args, format);
    printable_format(line, sizeof line, format, args);
    va_end(args);
    fprintf(stderr, "%s: %s\n", program_invocation_short_name, line);
    _Exit(1);
}

void *allocate(uint64_t count, size_t size) {
    void *memory = calloc(count ? count : 1, size);
    if (!memory)
        fail("no memory for %" PRIu64 " elements of %zu bytes", count, size);
    return memory;
}

uint64_t element_count(const vkm_tensor *tensor) {
    uint64_t count = 1;
    for (uint32_t axis = 0; axis < tensor->ndim; axis++)
        count *= tensor->shape[axis];
    return count;
}

vkm_tensor allocate_sums(const vkm_tensor *values, uint64_t length) {
    vkm_dtype wide = dtype_is_float(values->dtype) ? VKM_F64
                     : values->dtype == VKM_U64    ? VKM_U64
                                                   : VKM_I64;
    vkm_tensor sums = vkm_vector(wide, NULL, length);
    sums.data = allocate(length, vkm_dtype_size(wide));
    return sums;
}

vkm_tensor column_of(const vkm_tensor *matrix, uint64_t rows, uint64_t width, uint64_t column) {
    vkm_tensor view = vkm_view(matrix, 1, &rows);
    view.flags |= VKM_TENSOR_STRIDED;
    view.strides[0] = width;
    view.offset = rows ? column * sizeof(uint32_t) : 0;
    return view;
}

/* ---- Files and arguments ---- */

/* Returns the element that is number `index` in C order, whatever the file's order. */
static const char *element_at(const struct array *array, uint64_t index) {
    const struct layout *layout = &array->layout;
    uint64_t offset = 0;
    for (uint32_t axis = layout->ndim; axis-- > 0; index /= layout->shape[axis])
        offset += index % layout->shape[axis] * layout->strides[axis];
    return (const char *)array->data + offset * dtype_size(layout->dtype);
}

/* A long double holds every value of every type. */
static long double value_of(const void *element, vkm_dtype dtype) {
    uint64_t bits = 0;
    memcpy(&bits, element, dtype_size(dtype));
    if (dtype_is_float(dtype))
        return float_value(bits, dtype);
    uint64_t sign = dtype_is_signed_integer(dtype) ? 1ull << (8 * dtype_size(dtype) - 1) : 0;
    return (long double)(bits & ~sign) - (long double)(bits & sign);
}

/* Stores the value as f32, f64 or an integer, and returns true if it fits. A float may round it. */
static bool store(long double value, vkm_dtype dtype, void *element) {
    if (dtype == VKM_F32)
        *(float *)element = (float)value;
    if (dtype == VKM_F64)
        *(double *)element = (double)value;
    if (dtype_is_float(dtype))
        return !isfinite(value) || isfinite(value_of(element, dtype));
    if (!(value >= INT64_MIN && value <= UINT64_MAX))
        return false;
    uint64_t bits = value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value;
    memcpy(element, &bits, dtype_size(dtype));
    return value_of(element, dtype) == value;
}

static void convert(const char *path, const struct array *array, vkm_tensor *tensor) {
    const struct layout *layout = &array->layout;
    size_t size = dtype_size(tensor->dtype);
    bool same_type = layout->dtype == tensor->dtype;
    if (same_type && layout->dense) {
        memcpy(tensor->data, array->data, layout->span);
        return;
    }
    for (uint64_t i = 0; i < layout->elements; i++) {
        const char *from = element_at(array, i);
        char *to = (char *)tensor->data + i * size;
        if (same_type) {
            memcpy(to, from, size);
        } else if (!store(value_of(from, layout->dtype), tensor->dtype, to)) {
            fail("%s: element %" PRIu64 " is %.20Lg, which does not fit %s", path, i,
                 value_of(from, layout->dtype), dtype_name(tensor->dtype));
        }
    }
}

/* A reader's error may advise an option of the vkmill command, so this says where to give it. */
static const char *where_options_go(const struct error *error) {
    return strstr(error->message, " --") ? " (in `vkmill copy FILE -o NEW.npy`)" : "";
}

vkm_tensor read_file(const char *path, vkm_dtype dtype) {
    struct input input = {.path = path};
    struct array array;
    struct error error;
    stopwatch_lap("setup");
    if (!input_read(&input, &array, &error))
        fail("%s: %s%s", input_name(&input), error.message, where_options_go(&error));
    vkm_tensor tensor = {.dtype = dtype ? dtype : array.layout.dtype, .ndim = array.layout.ndim};
    memcpy(tensor.shape, array.layout.shape, tensor.ndim * sizeof *tensor.shape);
    tensor.data = allocate(array.layout.elements, dtype_size(tensor.dtype));
    convert(input_name(&input), &array, &tensor);
    array_free(&array);
    stopwatch_lap("read");
    return tensor;
}

static struct output_file prepare_output(const char *path, const vkm_tensor *tensor,
                                         struct array *array) {
    *array =
        (struct array){.layout = {.dtype = tensor->dtype, .ndim = tensor->ndim},
                       .data = tensor->buffer ? vkm_buffer_data(tensor->buffer) : tensor->data};
    memcpy(array->layout.shape, tensor->shape, sizeof tensor->shape);
    struct error error;
    if (!layout_resolve(&array->layout, &error))
        fail("%s: %s", output_name(path), error.message);
    enum format format = output_format(path);
    if (format == FORMAT_UNKNOWN)
        fail("%s: %s", path, OUTPUT_NAME_ADVICE);
    return (struct output_file){path, format, array};
}

static void write_all(const struct output_file *files, size_t count) {
    struct error error;
    size_t culprit;
    if (!output_write(files, count, &culprit, &error))
        fail("%s: %s", output_name(files[culprit].path), error.message);
}

void write_file(const char *path, const vkm_tensor *tensor) {
    struct array array;
    const struct output_file file = prepare_output(path, tensor, &array);
    write_all(&file, 1);
}

void write_pair(const char *path, const vkm_tensor *tensor, const char *other_path,
                const vkm_tensor *other) {
    if (destinations_collide(path, other_path))
        fail("both results would go to %s", output_name(path));
    struct array arrays[2];
    const struct output_file files[] = {prepare_output(path, tensor, &arrays[0]),
                                        prepare_output(other_path, other, &arrays[1])};
    write_all(files, 2);
}

void read_number(const char *name, const char *text, vkm_dtype dtype, void *number) {
    if (number_parse(text, dtype, number) != NUMBER_FINE)
        fail("%s is '%s', which is not a number that fits %s", name, text, dtype_name(dtype));
}

vkm_arg number_option(const char *option, const char *name, const char *text) {
    bool is_integer = number_form(text) == FORM_INTEGER;
    vkm_dtype dtype = !is_integer ? VKM_F64 : text[0] == '-' ? VKM_I64 : VKM_U64;
    vkm_arg arg = dtype == VKM_F64   ? vkm_float(option, 0)
                  : dtype == VKM_I64 ? vkm_int(option, 0)
                                     : vkm_uint(option, 0);
    read_number(name, text, dtype, &arg.value);
    return arg;
}

/* ---- The daemon ---- */

void check(vkm_status status) {
    if (status != VKM_OK)
        fail("%s", vkm_last_error());
}

vkm_client *connect_to_daemon(void) {
    vkm_client *client;
    stopwatch_lap("read"); /* This lap covers checking what was read. */
    check(vkm_connect(NULL, &client));
    return client;
}

static vkm_tensor open_column(vkm_client *client, const char *argument) {
    vkm_tensor column;
    if (argument[0] == '@') {
        check(vkm_open_named(client, argument + 1, &column));
    } else {
        column = read_file(argument, VKM_NO_DTYPE);
        uint64_t bytes = element_count(&column) * vkm_dtype_size(column.dtype);
        check(vkm_buffer_alloc(client, bytes, &column.buffer));
        check(vkm_buffer_write(column.buffer, 0, column.data, bytes));
        free(column.data);
        column.data = NULL;
    }
    if (column.ndim > 2 || (column.ndim == 2 && column.shape[0] != 1 && column.shape[1] != 1))
        fail("%s is not one column; `vkmill put --column` publishes one of a table", argument);
    column.shape[0] = element_count(&column);
    column.ndim = 1;
    return column;
}

struct table open_table(vkm_client *client, const char *keys, const char *values,
                        const char *filter) {
    struct table table;
    table.keys = open_column(client, keys);
    table.values = open_column(client, values);
    table.filter = open_column(client, filter);
    uint64_t rows = table.keys.shape[0];
    if (table.values.shape[0] != rows || table.filter.shape[0] != rows)
        fail("the columns differ in length: %" PRIu64 ", %" PRIu64 " and %" PRIu64 " rows", rows,
             table.values.shape[0], table.filter.shape[0]);
    return table;
}

vkm_tensor share(vkm_client *client, vkm_tensor tensor) {
    size_t bytes = element_count(&tensor) * vkm_dtype_size(tensor.dtype);
    const void *elements = tensor.data;
    tensor.data = NULL;
    check(vkm_buffer_alloc_shared(client, bytes ? bytes : 1, &tensor.buffer));
    if (elements)
        memcpy(vkm_buffer_data(tensor.buffer), elements, bytes);
    return tensor;
}

/* ---- The stopwatch ---- */

enum { LEAST_REPEATS = 3 };

static double lap_start;

static double now(void) {
    return (double)now_ns() / NS_PER_SECOND;
}

void stopwatch_lap(const char *name) {
    double lap_end = now();
    if (lap_start > 0 && getenv("EXAMPLE_SECONDS"))
        fprintf(stderr, "%s %.9f\n", name, lap_end - lap_start);
    lap_start = now();
}

bool stopwatch_repeat(void) {
    static unsigned runs;
    static double first_end;
    stopwatch_lap(runs ? "run" : "setup");
    if (runs == 1)
        first_end = lap_start;
    if (runs++ == 0)
        return true;
    const char *seconds = getenv("EXAMPLE_SECONDS");
    return seconds && (runs <= 1 + LEAST_REPEATS || lap_start - first_end < strtod(seconds, NULL));
}
