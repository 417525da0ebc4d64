#include "client/cli/chains/chains.h"

#include <string.h>

#include "client/cli/chains/groups.h"
#include "client/cli/chains/histogram.h"
#include "client/cli/chains/quantile.h"
#include "proto/containers.h"

static const struct chain_command *const chain_commands[] = {&group_by_command, &unique_command,
                                                             &quantile_command, &histogram_command};

const struct chain_command *chain_command_find(const char *name) {
    for (size_t i = 0; i < COUNT(chain_commands); i++) {
        if (strcmp(chain_commands[i]->description.name, name) == 0)
            return chain_commands[i];
    }
    return NULL;
}

const struct operation *computing_command(size_t index) {
    if (index < OPERATION_COUNT) {
        const struct chain_command *chain = chain_command_find(operations[index].name);
        return chain ? &chain->description : &operations[index];
    }
    index -= OPERATION_COUNT;
    for (size_t i = 0; i < COUNT(chain_commands); i++) {
        const struct operation *description = &chain_commands[i]->description;
        if (!operation_find(description->name, strlen(description->name)) && index-- == 0)
            return description;
    }
    return NULL;
}
