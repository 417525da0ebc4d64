/* A soak client's connection and arrays: sends tasks by each route, and checks every result.
 * The first wrong result or failed job is counted and described, and ends the process. */
#pragma once

#include <stdatomic.h>

#include "tests/load/client/answers.h"

/* soak.py reads these from a file, so they outlast a client that it kills. */
struct counts {
    _Atomic uint64_t right, wrong, errors;
};

/* A route says where a task's first input and its output are. A result in a buffer is fetched by
 * another job, and a buffer that is changed in place is first loaded by one. */
enum route {
    ORDINARY,
    ORDINARY_IN_PLACE,
    FROM_RESIDENT,
    TO_RESIDENT,
    RESIDENT_TO_RESIDENT,
    RESIDENT_IN_PLACE,
    SHARED_IN_PLACE,
    ROUTE_COUNT
};

/* A form is all that a job has in common with its repeats. */
struct form {
    struct task task;
    enum route route;
    bool is_unaligned; /* The inputs start one element past a multiple of four. */
    bool moves_by_map; /* Loading and fetching multiply by 1, and otherwise they copy. */
};

struct sender_settings {
    unsigned depth;   /* the most jobs in flight */
    uint64_t longest; /* the most elements of a task */
    unsigned routes;  /* Only this many of the routes are taken, from the first. */
    uint64_t seed;
};

struct sender *sender_open(struct sender_settings settings, struct counts *counts);
/* sender_close() first waits for the jobs in flight. */
void sender_close(struct sender *sender);

/* sender_takes() returns true if the device has the form's task, and the route suits it. */
bool sender_takes(const struct sender *sender, struct form form);
/* sender_send() submits a form's jobs on new inputs. It waits for earlier ones to make room. */
void sender_send(struct sender *sender, struct form form);
/* sender_drain() waits for the jobs in flight. */
void sender_drain(struct sender *sender);
