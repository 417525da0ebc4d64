/* Child processes that cannot outlive their parent.
 *
 * The first process never calls the library, since a process that has started nng cannot fork a
 * client. Children do all that needs the daemon, which also lets the parent give up on them. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "proto/error.h"

/* process_take_signals() blocks the signals that end a program, for process_pause() to notice. */
void process_take_signals(void);
/* process_pause() sleeps until `time`, or until a child ends or calls process_notify(). It fails
 * once a signal has asked the program to end. */
bool process_pause(int64_t time, struct error *error);
/* process_obey_signal() ends the program by that signal, if one came. */
void process_obey_signal(void);

/* process_fork() returns as fork() does, and sets `error` if that is -1. */
pid_t process_fork(struct error *error);
/* process_notify() wakes the parent. */
void process_notify(void);
/* process_kill() kills a child and waits for it. It does nothing for a pid of 0. */
void process_kill(pid_t pid);
/* process_succeeded() returns true if a status from waitpid() is a success. Otherwise it sets
 * `error` to the child's own `reason`, if there is one, or to how the child ended. */
bool process_succeeded(int status, const struct error *reason, struct error *error);

/* process_share() maps zeroed memory that later children share. It returns NULL on failure. */
void *process_share(size_t size, struct error *error);

/* process_call() runs a function in a child, for at most `timeout` seconds, and copies back the
 * `size` bytes of its result. */
typedef bool child_function(const void *argument, void *result, struct error *error);
bool process_call(child_function *function, const void *argument, void *result, size_t size,
                  double timeout, struct error *error);
