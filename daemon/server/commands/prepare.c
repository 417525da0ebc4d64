#include "daemon/server/commands/prepare.h"

/* A run finds its program as it arrives. So a `prepare` takes effect as it arrives too, and its
 * reply need not wait for the requests ahead of it. */
static bool keep_program(struct client *client, struct program *program, struct error *error) {
    return program_table_set(&client->programs, &program->request, error);
}

const struct handler prepare_handler = {.only_asks = true, .overtakes = true, .plan = keep_program};
