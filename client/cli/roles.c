#include "client/cli/roles.h"

#include <inttypes.h>
#include <string.h>

#include "proto/dtype.h"

enum role role_of(const struct operation *operation, size_t input) {
    if (input == 0)
        return ROLE_MAIN;
    const struct tensor_spec *spec = &operation->inputs[input];
    if (strcmp(spec->name, "segments") == 0)
        return ROLE_OFFSETS;
    if (strcmp(spec->name, "indices") == 0)
        return ROLE_INDICES;
    if (strcmp(spec->name, "mask") == 0)
        return operation->id == OPERATION_SOFTMAX ? ROLE_MASK : ROLE_TANDEM;
    return strcmp(spec->name, "values") == 0 ? ROLE_TANDEM : ROLE_PEER;
}

/* Where a file's table starts, and how it is divided, holds for every column of it. */
static void share_file(const struct input *first, struct input *other) {
    other->path = first->path;
    if (!other->format)
        other->format = first->format;
    if (!other->text.separator)
        other->text.separator = first->text.separator;
    if (!other->text.has_skip_lines) {
        other->text.has_skip_lines = first->text.has_skip_lines;
        other->text.skip_lines = first->text.skip_lines;
    }
}

void roles_imply(struct arguments *arguments) {
    const struct operation *operation = arguments->operation;
    const struct input *first = &arguments->inputs[0];
    for (size_t i = 1; operation->inputs[i].name; i++) {
        struct input *other = &arguments->inputs[i];
        enum role role = role_of(operation, i);
        if (other->path ? strcmp(other->path, first->path) == 0 : input_has_column(other))
            share_file(first, other);
        if (role == ROLE_PEER)
            other->implied_dtype = first->given.layout.dtype;
        if ((role == ROLE_OFFSETS || role == ROLE_INDICES) && input_format(other) != FORMAT_RAW)
            other->implied_dtype = VKM_I64;
    }
}

/* Whether the elements are all 0 or `one`, as bits. Sets *any if some are not 0. */
static bool is_two_valued(const struct array *array, uint64_t one, bool *any) {
    unsigned size = dtype_size(array->layout.dtype);
    for (uint64_t at = 0; at < array->layout.span; at += size) {
        uint64_t bits = 0;
        memcpy(&bits, (const char *)array->data + at, size);
        if (bits && bits != one)
            return false;
        *any |= bits != 0;
    }
    return true;
}

void roles_settle_mask(const struct input *input, struct array *mask) {
    static const uint64_t f64_one = 0x3ff0000000000000;
    struct layout *layout = &mask->layout;
    bool any = false;
    if (layout->dtype == VKM_U8)
        return;
    if (dtype_is_float(layout->dtype)) {
        if (mask->dtype_inferred && is_two_valued(mask, f64_one, &any) && any)
            report("note: %s: these zeroes and ones are floats, so they are added; --mask-dtype "
                   "f64 confirms it, and --mask-dtype u8 keeps where they are 1",
                   input_name(input));
    } else if (is_two_valued(mask, 1, &any)) {
        unsigned size = dtype_size(layout->dtype);
        uint8_t *bytes = mask->data;
        layout->dtype = VKM_U8;
        layout->span /= size;
        for (uint64_t i = 0; i < layout->span; i++)
            bytes[i] = bytes[i * size];
    }
}

/* One row or one column of a matrix. */
static bool is_line(const struct layout *layout) {
    return layout->dense && layout->ndim == 2 && (layout->shape[0] == 1 || layout->shape[1] == 1);
}

static void make_vector(struct layout *layout) {
    struct layout vector = {.ndim = 1, .shape = {layout->elements}};
    struct error error;
    vector.dtype = layout->dtype;
    if (layout_resolve(&vector, &error))
        *layout = vector;
}

static bool needs_vector(const struct arguments *arguments, const struct array inputs[]) {
    const struct layout *queries = &inputs[1].layout;
    if (arguments->operation->id == OPERATION_SEARCHSORTED)
        return inputs[0].layout.shape[0] == 1 && queries->ndim > 1 && queries->shape[0] != 1;
    for (size_t i = 1; i < OPERATION_MAX_INPUTS; i++) {
        if (arguments->inputs[i].path && role_of(arguments->operation, i) == ROLE_OFFSETS)
            return true;
    }
    return arguments->operation->id == OPERATION_RUNS;
}

/* Of a matrix: 0 or -2. */
static bool is_along_first_axis(const struct arguments *arguments) {
    const vkm_arg *axis = arguments_option(arguments, OPTION_AXIS);
    return axis && axis->value.i % 2 == 0;
}

/* Along a matrix's first axis, a row as wide as the matrix could hold an index for each column. A
 * named one may have been text. */
static void note_row_of_indices(const struct arguments *arguments, size_t input,
                                const struct layout *x, const struct array *array) {
    const struct input *indices = &arguments->inputs[input];
    const struct layout *row = &array->layout;
    if ((array->from_text || input_stored_name(indices)) && x->ndim == 2 &&
        is_along_first_axis(arguments) &&
        layout_same_shape(row, &(struct layout){.ndim = 2, .shape = {1, x->shape[1]}}))
        report("note: %s: one row is taken as a %s; --indices-shape "
               "%" PRIu64 " picks whole rows, and --indices-shape 1,%" PRIu64
               " picks in each column",
               input_name(indices), array->from_text ? "vector" : "matrix", row->elements,
               row->elements);
}

/* Text shows a matrix's last axis only if its length is not 1. */
static void note_column(const struct arguments *arguments, size_t input, const struct layout *x,
                        const struct layout *column) {
    const struct spelling prefix = input_prefix(arguments->operation, input);
    if (x->ndim == 2 && column->ndim == 1 && x->shape[0] > 1 && column->elements == x->shape[0] &&
        !is_along_first_axis(arguments))
        report("note: %s: one column is taken as a vector, which applies to every row; --%sshape "
               "%" PRIu64 " confirms it, and --%sshape %" PRIu64 ",1 gives each row its own",
               input_name(&arguments->inputs[input]), prefix.text, column->elements, prefix.text,
               column->elements);
}

static void note_precision(const struct input *input, const struct layout *x,
                           const struct array *peer) {
    if (peer->dtype_inferred && peer->layout.dtype == VKM_F64 && dtype_is_float(x->dtype) &&
        x->dtype != VKM_F64)
        report("note: %s is read as f64, and the first input holds %s; with --dtype %s, equal "
               "numbers stay equal",
               input_name(input), dtype_name(x->dtype), dtype_name(x->dtype));
}

static void fit_other(const struct arguments *arguments, size_t input, const struct layout *x,
                      struct array *array) {
    enum role role = role_of(arguments->operation, input);
    struct layout *layout = &array->layout;
    if (role == ROLE_INDICES)
        note_row_of_indices(arguments, input, x, array);
    if ((role == ROLE_INDICES || role == ROLE_PEER) && array->from_text)
        note_column(arguments, input, x, layout);
    if (is_line(layout) &&
        (array->from_text || role == ROLE_OFFSETS || (role != ROLE_PEER && x->ndim == 1)))
        make_vector(layout);
    if (role == ROLE_TANDEM && is_line(x) && layout->dense &&
        (layout->ndim == 1 || is_line(layout)) && layout->elements == x->elements)
        *layout = layout_dense_like(x, layout->dtype);
}

void roles_fit_shapes(const struct arguments *arguments, struct array inputs[]) {
    struct layout *x = &inputs[0].layout;
    if (!arguments->inputs[0].given.has_shape && is_line(x) && needs_vector(arguments, inputs))
        make_vector(x);
    for (size_t i = 1; i < OPERATION_MAX_INPUTS; i++) {
        if (arguments->inputs[i].path && !arguments->inputs[i].given.has_shape)
            fit_other(arguments, i, x, &inputs[i]);
        if (arguments->inputs[i].path && role_of(arguments->operation, i) == ROLE_PEER)
            note_precision(&arguments->inputs[i], x, &inputs[i]);
    }
}
