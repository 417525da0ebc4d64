#include "client/cli/overwrite.h"

#include "client/cli/files/destination.h"

/* A command that fails leaves its pipe empty, and a forgotten input is an empty standard input. */
static bool is_empty_by_accident(const struct input *input, const struct array *array) {
    struct stat status;
    bool is_stream =
        path_is_standard(input->path) || (input_stat(input, &status) && S_ISFIFO(status.st_mode));
    bool is_asked_for = input->given.has_shape || (array->from_text ? input->format == FORMAT_TEXT
                                                                    : array->data != array->block);
    return is_stream && !array->layout.elements && !is_asked_for;
}

static bool fail_empty(const struct array *array, const char *victim, struct error *error) {
    return BAD(error,
               "there are no numbers, so %s is left as it is; if empty input is meant, give %s",
               victim, array->from_text ? "--format text" : "--shape 0");
}

bool overwrite_check(const struct arguments *arguments, const struct input *input,
                     const struct array *array, struct error *error) {
    bool is_empty = is_empty_by_accident(input, array);
    if (!arguments->operation)
        return !is_empty || fail_empty(array, "the name", error);
    for (const struct output *output = arguments->outputs;
         output < arguments->outputs + OPERATION_MAX_INPUTS; output++) {
        struct destination old;
        struct stat table;
        if (!output->name || !destination_find(output->path, &old) ||
            old.kind != DESTINATION_FILE || !old.exists || !old.status.st_size)
            continue;
        if (is_empty)
            return fail_empty(array, output->path, error);
        if (array->is_one_column && input_stat(input, &table) && same_file(&table, &old.status))
            return BAD(error,
                       "one column would replace the whole table in %s; write to another file",
                       output->path);
    }
    return true;
}
