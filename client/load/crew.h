/* A run's processes, as their parent sees them: it starts them, and sleeps and watches. */
#ifndef LOAD_CREW_H
#define LOAD_CREW_H

#include <sys/types.h>

#include "plan.h"
#include "tally.h"

struct member {
    pid_t pid; /* 0 when it is not running */
    uint64_t beats;
    int64_t last_beat;
};

/* The clients come first, and then their neighbours. */
struct crew {
    const struct plan *plan;
    unsigned count;
    struct member *members;
    struct tally *tallies;
    enum stage stage; /* the last that the clients were told to begin */
    int64_t start, end;
    uint64_t started, killed;
};

/* Starts the clients, and a noisy neighbour. Close the crew even on failure. */
bool crew_open(struct crew *crew, const struct plan *plan, struct error *error);
/* Kills the processes that are left. */
void crew_close(struct crew *crew);

/* Tells the clients to begin their next stage together. Victims start with the timed one. */
bool crew_begin(struct crew *crew, double seconds, struct error *error);
/* Returns when the clients have ended the stage. Fails if a process fails, crashes or hangs. */
bool crew_await(struct crew *crew, struct error *error);
void crew_kill_neighbours(struct crew *crew);
void crew_kill_all(struct crew *crew);

#endif
