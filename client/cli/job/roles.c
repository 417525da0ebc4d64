#include "client/cli/job/roles.h"

#include <inttypes.h>

#include "client/cli/files/number.h"
#include "proto/dtype.h"

/* share_notation() gives an input the flags that it lacks from another input of the same file.
 * These flags say how the table is written, which is the same for every column. */
static void share_notation(const struct input *from, struct input *to) {
    struct text_options *text = &to->text;
    to->encoding = to->encoding ? to->encoding : from->encoding;
    text->header = text->header ? text->header : from->text.header;
    text->skip_missing |= from->text.skip_missing;
    if (!text->decimal)
        text->decimal = from->text.decimal;
    if (!text->dialect.comment)
        text->dialect.comment = from->text.dialect.comment;
}

/* These flags pass only from the first input, since another may read another table of the file. */
static void share_table_position(const struct input *first, struct input *other) {
    if (!other->format)
        other->format = first->format;
    if (!other->text.dialect.separator)
        other->text.dialect.separator = first->text.dialect.separator;
    if (!other->text.has_skip_lines) {
        other->text.has_skip_lines = first->text.has_skip_lines;
        other->text.skip_lines = first->text.skip_lines;
    }
}

size_t roles_main_input(const struct operation *operation) {
    for (size_t i = 0; operation->inputs[i].name; i++) {
        if (operation->inputs[i].role == ROLE_MAIN)
            return i;
    }
    return 0;
}

void roles_imply(struct arguments *arguments) {
    const struct operation *operation = arguments->operation;
    struct input *inputs = arguments->inputs;
    for (size_t i = 0; operation->inputs[i].name; i++) {
        struct input *input = &inputs[i];
        enum input_role role = operation->inputs[i].role;
        if (!input->path && input->text.column)
            input->path = inputs->path;
        if (input->path && inputs_share_file(inputs, input))
            share_table_position(inputs, input);
        if (role_follows_dtype(role))
            input->implied_dtype = inputs[roles_main_input(operation)].given.layout.dtype;
        if ((role == ROLE_OFFSETS || role == ROLE_INDICES) && input_format(input) != FORMAT_RAW)
            input->implied_dtype = VKM_I64;
        input->text.refuse_missing = role == ROLE_OFFSETS || role == ROLE_INDICES ||
                                     role == ROLE_MASK || role == ROLE_CONDITION;
        input->text.allow_words = role == ROLE_KEYS;
    }
    for (size_t a = 0; a < OPERATION_MAX_INPUTS; a++) {
        for (size_t b = 0; b < OPERATION_MAX_INPUTS; b++) {
            if (a != b && inputs[a].path && inputs[b].path &&
                inputs_share_file(&inputs[a], &inputs[b]))
                share_notation(&inputs[a], &inputs[b]);
        }
    }
}

bool roles_resolve_mask(struct array *mask, vkm_dtype main_dtype, struct error *error) {
    struct layout *layout = &mask->layout;
    unsigned size = dtype_size(layout->dtype);
    uint8_t *bytes = mask->data;
    bool is_float = dtype_is_float(layout->dtype), is_binary = true, has_one = false;
    if (layout->dtype == VKM_U8 || (is_float && !mask->dtype_inferred))
        return true;
    for (uint64_t at = 0; at < layout->span; at += size) {
        double value = number_value(bytes + at, layout->dtype);
        is_binary &= value == 0 || value == 1;
        has_one |= value == 1;
    }
    const char *added =
        dtype_name(main_dtype == VKM_F64 || !dtype_is_float(main_dtype) ? VKM_F64 : VKM_F32);
    /* Text does not keep a type: some programs write every number with a point, and some write a
     * whole float without one. */
    if (mask->dtype_inferred && layout->elements && is_binary && (is_float || !has_one))
        return BAD(error,
                   "this mask could select or be added; give --dtype u8 to keep where it is 1, or "
                   "--dtype %s to add it",
                   added);
    if (!is_float && !is_binary)
        return BAD(
            error,
            "a mask of integers must be all 0 and 1, to keep where it is 1; to add it, %s %s",
            mask->from_text ? "give --dtype" : "convert it with copy --out-dtype", added);
    if (!is_float) {
        layout->dtype = VKM_U8;
        layout->span /= size;
        for (uint64_t i = 0; i < layout->span; i++)
            bytes[i] = bytes[i * size];
    }
    return true;
}

static bool is_row_or_column(const struct layout *layout) {
    return layout->dense && layout->ndim == 2 && (layout->shape[0] == 1 || layout->shape[1] == 1);
}

static void make_vector(struct layout *layout) {
    struct layout vector = {.dtype = layout->dtype, .ndim = 1, .shape = {layout->elements}};
    if (layout_resolve(&vector, UNREAD_ERROR))
        *layout = vector;
}

static bool needs_vector(const struct arguments *arguments, const struct array inputs[]) {
    const struct layout *queries = &inputs[1].layout;
    /* If the keys have one row and the queries have several, every row searches that one. */
    if (arguments->operation->inputs[1].role == ROLE_QUERIES)
        return inputs[0].layout.shape[0] == 1 && queries->ndim > 1 && queries->shape[0] != 1;
    for (size_t i = 1; i < OPERATION_MAX_INPUTS; i++) {
        if (arguments->inputs[i].path && arguments->operation->inputs[i].role == ROLE_OFFSETS)
            return true;
    }
    return arguments->traits & TRAIT_VECTOR;
}

/* True if --axis is a matrix's first axis, which is 0 or -2. */
static bool is_along_first_axis(const struct arguments *arguments) {
    const vkm_arg *axis = arguments_option(arguments, OPTION_AXIS);
    return axis && axis->value.i % 2 == 0;
}

/* Along a matrix's first axis, one row of indices that is as wide as the matrix is ambiguous: it
 * could pick whole rows, or hold an index for each column. A named array may have come from text
 * too. */
static bool check_row_of_indices(const struct arguments *arguments, size_t input,
                                 const struct layout *x, const struct array *array,
                                 struct error *error) {
    const struct layout *row = &array->layout;
    bool is_ambiguous =
        (array->from_text || input_array_name(&arguments->inputs[input])) && x->ndim == 2 &&
        x->shape[1] > 1 && is_along_first_axis(arguments) &&
        layout_same_shape(row, &(struct layout){.ndim = 2, .shape = {1, x->shape[1]}});
    return !is_ambiguous ||
           BAD(error,
               "one row could pick whole rows or pick in each column; give --shape %" PRIu64
               " for whole rows, or --shape 1,%" PRIu64,
               row->elements, row->elements);
}

/* Text shows a matrix's last axis only if its length is not 1. So a column with a value for each
 * row of a matrix may be a vector, or a matrix itself. */
static bool check_column(const struct arguments *arguments, const struct layout *matrix,
                         const struct array *column, struct error *error) {
    uint64_t count = column->layout.elements;
    bool fits_rows = !(arguments->traits & TRAIT_ELEMENTWISE) || matrix->shape[1] == count ||
                     matrix->shape[1] == 1;
    bool is_ambiguous = column->from_text && column->layout.ndim == 1 && matrix->ndim == 2 &&
                        count > 1 && count == matrix->shape[0] && fits_rows &&
                        !is_along_first_axis(arguments);
    return !is_ambiguous ||
           BAD(error,
               "one column could apply to every row or give each row its own value; give "
               "--shape %" PRIu64 " for every row, or --shape %" PRIu64 ",1",
               count, count);
}

/* 0.1 as an f64 does not equal 0.1 as an f32, though the user may mean it to. */
static bool check_precision(const struct arguments *arguments, const struct layout *other,
                            const struct array *array, struct error *error) {
    if (!(arguments->traits & TRAIT_COMPARES) || !array->dtype_inferred ||
        array->layout.dtype != VKM_F64 || !dtype_is_float(other->dtype))
        return true;
    const double *values = array->data;
    for (uint64_t i = 0; i < array->layout.elements; i++) {
        char text[NUMBER_TEXT_BYTES];
        if (!number_fits(values[i], other->dtype) && number_format(&values[i], VKM_F64, text))
            return BAD(error,
                       "%s is compared with %s, which would round it; give --dtype %s to round it "
                       "too, or --dtype f64",
                       text, dtype_name(other->dtype), dtype_name(other->dtype));
    }
    return true;
}

static bool fit_input(const struct arguments *arguments, size_t input, const struct layout *x,
                      struct array *array, struct error *error) {
    enum input_role role = arguments->operation->inputs[input].role;
    struct layout *layout = &array->layout;
    if (role == ROLE_INDICES && !check_row_of_indices(arguments, input, x, array, error))
        return false;
    bool broadcasts = role_follows_dtype(role) || arguments->traits & TRAIT_ELEMENTWISE;
    if ((role == ROLE_INDICES || broadcasts) && !check_column(arguments, x, array, error))
        return false;
    if (role == ROLE_KEYS || (broadcasts && !array->from_text))
        return true;
    if (is_row_or_column(layout) && (array->from_text || role == ROLE_OFFSETS || x->ndim == 1))
        make_vector(layout);
    if ((role == ROLE_CONDITION || role == ROLE_PAYLOAD) && is_row_or_column(x) && layout->dense &&
        (layout->ndim == 1 || is_row_or_column(layout)) && layout->elements == x->elements)
        *layout = layout_dense_like(x, layout->dtype);
    return true;
}

bool roles_fit_inputs(const struct arguments *arguments, struct array inputs[]) {
    const struct input *given = arguments->inputs;
    size_t main = roles_main_input(arguments->operation);
    struct layout *x = &inputs[main].layout;
    struct error error;
    if (!given[main].given.has_shape && is_row_or_column(x) && needs_vector(arguments, inputs))
        make_vector(x);
    for (size_t i = 0; i < OPERATION_MAX_INPUTS; i++) {
        if (i == main || !given[i].path)
            continue;
        if ((!given[i].given.has_shape && !fit_input(arguments, i, x, &inputs[i], &error)) ||
            !check_precision(arguments, x, &inputs[i], &error))
            return arguments_report(arguments, i, &error);
        bool broadcasts = arguments->traits & TRAIT_ELEMENTWISE && !given[main].given.has_shape;
        if ((broadcasts && !check_column(arguments, &inputs[i].layout, &inputs[main], &error)) ||
            !check_precision(arguments, &inputs[i].layout, &inputs[main], &error))
            return arguments_report(arguments, main, &error);
    }
    return true;
}
