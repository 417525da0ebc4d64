#include "client/cli/overwrite.h"

#include "client/cli/files/destination.h"

/* A command that fails leaves its pipe empty, and a forgotten input is an empty standard input. */
static bool is_empty_by_accident(const struct input *input, const struct array *array) {
    struct stat status;
    bool is_stream =
        path_is_standard(input->path) || (input_stat(input, &status) && S_ISFIFO(status.st_mode));
    /* A .npy file, whose data follows a header, says by its shape that it is empty. */
    bool is_asked_for = input->given.has_shape || (array->from_text ? input->format == FORMAT_TEXT
                                                                    : array->data != array->block);
    return is_stream && !array->layout.elements && !is_asked_for;
}

static bool refuse_empty(const struct arguments *arguments, size_t index, const struct array *array,
                         const char *kept) {
    report("%s has no numbers, so %s is left as it is; if empty input is meant, give --%s%s",
           input_name(&arguments->inputs[index]), kept,
           input_prefix(arguments->operation, index).text,
           array->from_text ? "format text" : "shape 0");
    return false;
}

bool overwrite_check(const struct arguments *arguments, size_t index, const struct array *array) {
    const struct input *input = &arguments->inputs[index];
    bool is_empty = is_empty_by_accident(input, array);
    if (!arguments->operation)
        return !is_empty || refuse_empty(arguments, index, array, "the name");
    for (size_t i = 0; i < OPERATION_MAX_INPUTS; i++) {
        const struct output *output = &arguments->outputs[i];
        struct destination old;
        struct stat table;
        if (!output->name || !destination_find(output->path, &old) ||
            old.kind != DESTINATION_FILE || !old.exists || !old.status.st_size)
            continue;
        if (is_empty)
            return refuse_empty(arguments, index, array, output->path);
        if (array->is_one_column && input_stat(input, &table) && same_file(&table, &old.status)) {
            report(
                "%s: one column would replace the table that it came from; write to another file",
                output->path);
            return false;
        }
    }
    return true;
}
