/* A slice is the part of a large job that goes in one submission: some of its commands, of which
 * the first and the last may be cut. A dispatch is cut between workgroups, and a copy or a fill
 * between bytes. A workgroup waits only for earlier ones, so the cuts change no result. */
#pragma once

#include "daemon/device/estimator.h"

/* A slice has at most this many of its job's commands, and one more that zeroes their state. */
#define SLICE_COMMANDS 512

/* This is a place in a job: after `done` workgroups or bytes of a command, but before its end. */
struct cursor {
    uint32_t command;
    uint64_t done;
};

struct slice {
    struct cursor from, to;
    uint64_t cost, ns; /* without the levels */
};

/* A frame's table lasts for one submission, so a job of several slices keeps this elsewhere. */
struct lasting_state {
    uint32_t status;
    _Alignas(GPU_ALIGNMENT) char zeroed_bytes[ARG_MAX_ZEROES]; /* for the dispatch that is cut */
};

/* cursor_begun() returns how many commands have begun before the cursor. */
static inline uint32_t cursor_begun(struct cursor cursor) {
    return cursor.command + (cursor.done != 0);
}

static inline uint32_t slice_levels(const struct slice *slice) {
    return cursor_begun(slice->to) - slice->from.command;
}

/* slice_cut() returns the slice that starts at `from` and should take about `ns`. It takes longer
 * if the alternative is a range of workgroups that would leave much of the device idle: fewer than
 * `full_groups` or, over the bus, a share of those. */
struct slice slice_cut(const struct estimator *estimator, const struct pacing *pacing,
                       uint32_t full_groups, const struct gpu_job *job, struct cursor from,
                       uint64_t ns);
/* slice_note() calls estimator_note() for each command of the slice. */
void slice_note(struct estimator *estimator, const struct pacing *pacing, const struct gpu_job *job,
                const struct slice *slice);
/* slice_work() returns the slice as a job of its own, with its commands in `commands`. `state` is
 * the place of the job's lasting state. */
struct gpu_job slice_work(const struct gpu_job *job, const struct slice *slice,
                          struct gpu_place state, struct gpu_command commands[SLICE_COMMANDS + 1]);
