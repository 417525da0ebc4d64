/* Temporary buffers: the device memory through which a job's large arrays pass.
 *
 * The daemon lets a request wait for other connections' temporary buffers, but refuses it if this
 * connection's own are in the way. The library then waits for those itself, and asks again. If a
 * submitted job holds them, its caller may never come for the results. So the waiting thread spills
 * such buffers: it copies them to host memory and frees them. */
#pragma once

#include "client/lib/encoding/operands.h"
#include "client/lib/staging/staging.h"

/* The account of all of a client's temporary buffers. Any threads may share it. */
struct temporaries;
/* The temporary buffers of one job, which owns the set. */
struct temporary_set;

struct temporaries *temporaries_create(struct staging *staging, struct error *error);
/* Call temporaries_free() once every set is freed. NULL is allowed. */
void temporaries_free(struct temporaries *temporaries);

/* temporaries_placeholder() makes a handle for a buffer that is yet to be reserved. Only `describe`
 * accepts it. */
static inline uint64_t temporaries_placeholder(const void *owner) {
    return (uintptr_t)owner | UINT64_C(1) << 63;
}

/* temporaries_reserve() replaces the operands' placeholders with new buffers, and reserves the
 * steps' scratch too. The daemon checks the steps first, so whatever can be refused cheaply is
 * refused before any array is sent. A job that already has a temporary buffer must not wait. */
bool temporaries_reserve(struct temporaries *temporaries, const vkm_step *steps, size_t count,
                         struct operands *operands, bool may_wait, struct error *error);
/* temporaries_release() frees one reserved buffer. The daemon keeps it until its jobs end. */
void temporaries_release(struct temporaries *temporaries, uint64_t handle);
/* temporaries_idle_epoch() is 0 while the client holds or is reserving temporary buffers. Otherwise
 * it is a number that stays the same until the next reservation. */
uint64_t temporaries_idle_epoch(struct temporaries *temporaries);

/* temporaries_may_explain() is true if a request that failed with this status is worth repeating
 * between the next two calls. */
bool temporaries_may_explain(struct temporaries *temporaries, vkm_status status);
/* temporaries_block() waits until the client holds no temporary buffer, and keeps other threads
 * from reserving any until temporaries_unblock(). The calling thread must hold none but those that
 * can be spilled. */
void temporaries_block(struct temporaries *temporaries);
void temporaries_unblock(struct temporaries *temporaries);

/* temporary_set_create() reserves the buffers of the operands that have STORAGE_TEMPORARY, and
 * uploads the inputs. The set keeps a pointer to the operands. */
struct temporary_set *temporary_set_create(struct temporaries *temporaries, const vkm_step *steps,
                                           size_t count, struct operands *operands,
                                           struct error *error);
/* Once the job is sent, temporary_set_submitted() frees the buffers that hold no output. With
 * `spillable`, any thread may spill the rest until temporary_set_pin(). */
void temporary_set_submitted(struct temporary_set *set, bool spillable);
/* temporary_set_pin() waits for a spill that has begun, and allows no other. */
void temporary_set_pin(struct temporary_set *set);
/* temporary_set_download() writes an output of a pinned set to the caller's memory. */
bool temporary_set_download(const struct temporary_set *set, const struct operand *output,
                            struct error *error);
void temporary_set_free(struct temporary_set *set);
