/* Runs a command's work over a connection, and runs it again if the daemon exits meanwhile. */
#pragma once

#include <stdbool.h>

#include <vkmill.h>

#include "client/cli/report.h"

/* A session_work function reports its own failures, except that it returns EXIT_NO_DAEMON without
 * a message. It must be safe to repeat, however far it got. */
typedef enum exit_status session_work(vkm_client *client, void *context);

/* session_run() connects and calls `work`. If the user named no daemon and none is running, it
 * starts one if `may_start` is true, and otherwise passes a NULL client. */
enum exit_status session_run(const char *address, bool may_start, session_work *work,
                             void *context);

/* session_outcome() turns the status of a library call into what a session_work function returns,
 * and reports a failure. The message starts with `subject`, unless that is NULL. */
enum exit_status session_outcome(vkm_status status, const char *subject);

/* session_report() reports why the latest library call failed, and returns the exit status. Pass
 * VKM_NO_DAEMON after any failure of vkm_connect(), since the command then has no daemon. */
enum exit_status session_report(vkm_status status);
