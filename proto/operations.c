#include "proto/operations.h"

#include <string.h>

#include "proto/description.h"
#include "proto/names.h"

const struct operation operations[OPERATION_COUNT] = {
#include "proto/operation_table.inc"
};

#define NAME_OF(name, id, input_count) #name,
const char *const operation_names[] = {FOR_EACH_OPERATION(NAME_OF) NULL};

const struct operation *operation_find(const char *name, size_t length) {
    int id = names_find(operation_names, name, length);
    return id < 0 ? NULL : &operations[id];
}

unsigned operation_replaced_input(const struct operation *operation, const char *output_name) {
    for (unsigned i = 0; operation->inputs[i].name; i++) {
        if (strcmp(operation->inputs[i].name, output_name) == 0)
            return i;
    }
    return 0;
}
