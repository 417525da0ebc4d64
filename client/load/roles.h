/* What each kind of child process does. A role returns whether it went well, and otherwise leaves
 * the reason in tally->fatal. `stream` is different for each process of a run. */
#ifndef LOAD_ROLES_H
#define LOAD_ROLES_H

#include "plan.h"
#include "tally.h"

typedef bool role(const struct plan *plan, uint64_t stream, struct tally *tally);

/* One of the clients that are measured. It goes through the stages as the parent says. */
bool role_client(const struct plan *plan, uint64_t stream, struct tally *tally);

/* The scenario's noisy neighbour or victim. It works until it is killed; a victim has the kernel
 * do that at a random moment. */
bool role_neighbour(const struct plan *plan, uint64_t stream, struct tally *tally);

#endif
