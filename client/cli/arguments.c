#include "client/cli/arguments.h"

#include <string.h>

#include "proto/dtype.h"

const vkm_arg *arguments_option(const struct arguments *arguments, enum option_id id) {
    for (size_t i = 0; i < OPERATION_MAX_OPTIONS; i++) {
        if (arguments->options[i].name && arguments->operation->options[i].id == id)
            return &arguments->options[i];
    }
    return NULL;
}

vkm_dtype arguments_out_dtype(const struct arguments *arguments) {
    const vkm_arg *option = arguments_option(arguments, OPTION_OUT_DTYPE);
    return option ? dtype_from_name(option->value.text, strlen(option->value.text)) : VKM_NO_DTYPE;
}

size_t arguments_scalar_input(const struct arguments *arguments) {
    const struct operation *operation = arguments->operation;
    const struct option_spec *option = operation->options;
    while (option->name && option->id != OPTION_SCALAR)
        option++;
    size_t last = 0;
    while (option->name && operation->inputs[last + 1].name)
        last++;
    return last;
}

bool arguments_write_text(const struct arguments *arguments) {
    return format_is_text(arguments->outputs[0].format);
}

bool arguments_report(const struct arguments *arguments, size_t input, struct error *error) {
    input_prefix_flags(arguments->operation, input, error);
    return FAIL_REPORTING("%s: %s", input_name(&arguments->inputs[input]), error->message);
}
