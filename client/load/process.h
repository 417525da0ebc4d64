/* Child processes that cannot outlive their parent.
 *
 * The first process never calls the library, since one that has started nng cannot fork a client.
 * All that needs the daemon is done by children, whom it can also give up on. */
#ifndef LOAD_PROCESS_H
#define LOAD_PROCESS_H

#include <stdint.h>
#include <sys/types.h>

#include "proto/error.h"

/* From here on, the signals that end a program are noticed only by process_pause(). */
void process_take_signals(void);
/* Sleeps until `time`, or until a child ends or calls process_notify(). Fails once a signal has
 * asked the program to end. */
bool process_pause(int64_t time, struct error *error);
/* Ends the program by that signal, if one came. */
void process_obey_signal(void);

/* Like fork(), with the reason for -1 in `error`. */
pid_t process_fork(struct error *error);
/* Wakes the parent. */
void process_notify(void);
/* Kills a child and waits for it. 0 is no child. */
void process_kill(pid_t pid);
/* Whether a status from waitpid() is a success. If not, `error` is the child's own reason, or else
 * says how it ended. */
bool process_succeeded(int status, const struct error *reason, struct error *error);

/* Zeroes that later children share; NULL on failure. */
void *process_share(size_t size, struct error *error);

/* Runs a function in a child, for at most `timeout` seconds, and brings back its `size` bytes of
 * result. */
typedef bool errand(const void *argument, void *result, struct error *error);
bool process_errand(errand *function, const void *argument, void *result, size_t size,
                    double timeout, struct error *error);

#endif
