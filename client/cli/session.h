/* Does a command's work over a connection, and again if the daemon leaves meanwhile. */
#ifndef CLI_SESSION_H
#define CLI_SESSION_H

#include <stdbool.h>

#include <vkmill.h>

#include "client/cli/report.h"

/* Reports its own failures, except that it returns EXIT_NO_DAEMON in silence. It must be safe to
 * repeat, however far it got. */
typedef enum exit_status session_work(vkm_client *client, void *context);

/* Where the user has named no daemon and none runs, this starts one if `may_start`, and otherwise
 * gives the work a NULL client. */
enum exit_status session_run(const char *address, bool may_start, session_work *work,
                             void *context);

/* What the work returns for a call of the library. A report starts with `subject`, unless that is
 * NULL. */
enum exit_status session_outcome(vkm_status status, const char *subject);

#endif
