#include "client/cli/job/missing.h"

#include <string.h>

#include "proto/dtype.h"

const char *missing_skip_problem(const struct arguments *arguments, size_t input) {
    const struct operation *operation = arguments->operation;
    const struct input *inputs = arguments->inputs;
    if (inputs[input].given.has_shape)
        return "move values to other places in the shape";
    /* No query's result depends on the other queries. */
    if (!operation || operation->inputs[input].role == ROLE_QUERIES)
        return NULL;
    if (arguments->traits & TRAIT_POSITIONS)
        return "change the positions that this command counts";
    for (size_t i = 1; i < OPERATION_MAX_INPUTS; i++) {
        if (inputs[i].path && operation->inputs[i].role == ROLE_OFFSETS)
            return "move values into other segments";
        if (inputs[0].path && inputs[i].path && !inputs_share_file(&inputs[0], &inputs[i]))
            return "pair values with the wrong rows of the other input; put both columns in one "
                   "table";
    }
    return NULL;
}

/* merge_missing() marks each row that is missing in `array` as missing in `first` too. */
static bool merge_missing(const struct array *array, const struct array *first,
                          struct error *error) {
    const struct layout *layout = &array->layout;
    if (layout->ndim > 1 && layout->shape[0] > 1)
        return BAD(
            error,
            "--skip-missing is for one column, and this is a matrix; pick one with --column");
    if (!layout_same_shape(layout, &first->layout))
        return BAD(error, "--skip-missing needs the inputs to have the same rows");
    for (uint64_t i = 0; i < layout->elements; i++)
        first->missing[i] = (char)(first->missing[i] | array->missing[i]);
    return true;
}

static bool keep_present(struct array *array, const char *missing, struct error *error) {
    struct layout *layout = &array->layout;
    size_t size = dtype_size(layout->dtype);
    char *values = array->data;
    uint64_t kept = 0;
    for (uint64_t i = 0; i < layout->elements; i++) {
        if (!missing[i])
            memmove(values + size * kept++, values + size * i, size);
    }
    layout->shape[layout->ndim - 1] = kept;
    return layout_resolve(layout, error);
}

bool missing_drop(const struct arguments *arguments, struct array arrays[OPERATION_MAX_INPUTS]) {
    const struct array *first = NULL;
    struct error error;
    for (size_t i = 0; i < OPERATION_MAX_INPUTS; i++) {
        first = !first && arrays[i].missing ? &arrays[i] : first;
        if (arrays[i].missing && !merge_missing(&arrays[i], first, &error))
            return arguments_report(arguments, i, &error);
    }
    for (size_t i = 0; i < OPERATION_MAX_INPUTS; i++) {
        if (arrays[i].missing && !keep_present(&arrays[i], first->missing, &error))
            return arguments_report(arguments, i, &error);
    }
    return true;
}
