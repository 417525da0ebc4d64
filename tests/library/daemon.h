/* A daemon for one test alone, which may pause or kill it. */
#ifndef TESTS_CLIENT_DAEMON_H
#define TESTS_CLIENT_DAEMON_H

#include <sys/types.h>

#include "support.h"

extern const char *vkmilld;  /* the program, which main() names */
extern char daemon_home[32]; /* $XDG_RUNTIME_DIR */
extern char daemon_dir[64];
extern pid_t daemon_pid;

/* A test whose state is a client of a new daemon. */
#define daemon_test(test) cmocka_unit_test_setup_teardown(test, set_up_daemon, tear_down_daemon)
int set_up_daemon(void **state);
int tear_down_daemon(void **state);

void start_daemon(void);
void pause_daemon(void);
void resume_daemon(void);
/* Signal 0 only waits. Returns the status of waitpid(). */
int end_daemon(int signal);

#endif
