/* Checking a session's results, and counting the wrong ones. */
#ifndef LOAD_CHECK_H
#define LOAD_CHECK_H

#include "session.h"

/* Where the sample starts, of a resident output that is longer than one. */
uint64_t check_choose_sample(struct session *session, uint64_t results);

/* Whether the slot's job, which has just ended, is right. Of a large result it reads only parts. */
bool check_result(struct session *session, struct slot *slot);
/* Checks all of each slot's last result, if only parts have been. Nothing may be in flight. */
bool check_remainders(struct session *session);

/* Raises one of the tally's counters of faults, and keeps the first one's description. */
void count_fault(struct tally *tally, _Atomic uint64_t *counter, struct work work,
                 const char *what);

#endif
