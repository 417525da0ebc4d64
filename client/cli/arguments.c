#include "client/cli/arguments.h"

#include <string.h>

const vkm_arg *arguments_option(const struct arguments *arguments, enum option_id id) {
    for (size_t i = 0; i < OPERATION_MAX_OPTIONS; i++) {
        if (arguments->options[i].name && arguments->operation->options[i].id == id)
            return &arguments->options[i];
    }
    return NULL;
}

bool arguments_has_op(const struct arguments *arguments, const char *name) {
    const vkm_arg *op = arguments_option(arguments, OPTION_OP);
    return op && strcmp(op->value.text, name) == 0;
}

bool arguments_blame(const struct arguments *arguments, size_t input, struct error *error) {
    input_prefix_options(arguments->operation, input, error);
    report("%s: %s", input_name(&arguments->inputs[input]), error->message);
    return false;
}
