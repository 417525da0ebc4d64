/* Starting a daemon for one test alone, so that the test may pause or kill it. */
#pragma once

#include <sys/types.h>

#include "tests/library/support/support.h"

extern const char *vkmilld;  /* the daemon's program, which main() sets */
extern char daemon_home[32]; /* $XDG_RUNTIME_DIR */
extern char daemon_dir[64];
extern pid_t daemon_pid;

/* daemon_test() gives a test a client of a new daemon. */
#define daemon_test(test) cmocka_unit_test_setup_teardown(test, set_up_daemon, tear_down_daemon)
int set_up_daemon(void **state);
int tear_down_daemon(void **state);

void start_daemon(void);
void pause_daemon(void);
void resume_daemon(void);
/* end_daemon() sends the signal, or none for 0, and returns the daemon's status from waitpid(). */
int end_daemon(int signal);
