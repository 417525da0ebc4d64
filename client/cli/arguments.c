#include "client/cli/arguments.h"

const vkm_arg *arguments_option(const struct arguments *arguments, enum option_id id) {
    for (size_t i = 0; i < OPERATION_MAX_OPTIONS; i++) {
        if (arguments->options[i].name && arguments->operation->options[i].id == id)
            return &arguments->options[i];
    }
    return NULL;
}

bool arguments_allow_scalar(const struct arguments *arguments) {
    const struct option_spec *option = arguments->operation->options;
    while (option->name && option->id != OPTION_SCALAR)
        option++;
    return option->name != NULL;
}

bool arguments_report(const struct arguments *arguments, size_t input, struct error *error) {
    input_prefix_flags(arguments->operation, input, error);
    return FAIL_REPORTING("%s: %s", input_name(&arguments->inputs[input]), error->message);
}
