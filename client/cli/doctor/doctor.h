/* `vkmill doctor`: what is wrong, and what to do about it. */
#ifndef CLI_DOCTOR_DOCTOR_H
#define CLI_DOCTOR_DOCTOR_H

#include "client/cli/arguments.h"

enum exit_status doctor_run(const struct arguments *arguments);

/* The rest is for its own files. */

/* Each prints a line. A problem makes the command fail, and is followed by its remedy. */
void doctor_say(const char *label, const char *format, ...) __attribute__((format(printf, 2, 3)));
#define doctor_ok(...) doctor_say("ok", __VA_ARGS__)
#define doctor_problem(...) doctor_say("problem", __VA_ARGS__)
#define doctor_remedy(...) doctor_say("  remedy", __VA_ARGS__)

/* access.c. Says how this user can come to use the file, which its mode forbids. Returns false if
 * its group may not either. */
bool doctor_advise_group(const char *path);
/* After vkm_connect() has failed so. */
void doctor_explain_connection(const char *address, vkm_status status);
/* Checks the nng socket of the daemon that answered at `address`. NULL means a default address. */
void doctor_check_sockets(const char *address);

/* machine.c. What a daemon has, by its status; and what one would have if it started here. */
void doctor_check_daemon(const vkm_arg *facts);
void doctor_check_machine(bool needs_own_daemon);

#endif
