/* The memory through which the daemon talks to a polling kernel, shared by C and GLSL.
 *
 * Each workgroup has a mailbox in device memory, which the host writes through its mapping, and an
 * outbox in host memory. A running kernel sees the host's writes only in the former. */
#ifndef SHADERS_POLLING_ARGS_H
#define SHADERS_POLLING_ARGS_H

#include "shaders/expressions/args.h"

/* Sizes that are passed to a kernel count vectors of this many bytes. */
#define VECTOR_BYTES 16

/* These are offsets in a mailbox. */
#define MAILBOX_DOORBELL 0 /* the seal of the latest job */
#define MAILBOX_STATUS 64  /* a status word, which stays 0 */
#define MAILBOX_JOB 128    /* the job's dispatch_args, any expression_args, and its inputs */
#define MAILBOX_OUTPUT (MAILBOX_JOB + MAX_JOB_BYTES) /* Only the kernel uses this part. */
#define MAILBOX_BYTES (MAILBOX_OUTPUT + MAX_RESULT_BYTES)
#define JOB_EXPRESSION 384 /* the offset of the expression_args within a job */
#define MAX_JOB_BYTES (72 * 1024 - MAILBOX_JOB)
#define MAX_RESULT_BYTES (32 * 1024)

/* These are offsets in an outbox. */
#define OUTBOX_RECEIPT 0   /* the seal of the latest result */
#define OUTBOX_PRESENCE 64 /* a seal that says whether the workgroup is running */
#define OUTBOX_RESULT 128
#define OUTBOX_BYTES (OUTBOX_RESULT + MAX_RESULT_BYTES)

/* The checksum is the universal hash NH: each word has a key added, and neighbours are multiplied.
 * The products' low and high words are summed apart. The keys are random and secret, so no client
 * can choose data that would pass for another job's. They lie this far past the launch_args: first
 * those of the data, and then those of a seal. */
#define LAUNCH_KEYS 256

/* A seal is one vector: a sequence number, a tag, and two words of checksum. The checksum covers
 * the sealed vectors, the sequence number, the tag and the launch's number. A workgroup's jobs are
 * numbered from 1. A job's tag has the job's size in its low half, and the result's in its high
 * half. The other seals have these tags. */
#define TAG_RESULT 0xffffff01U
#define TAG_ARRIVED 0xffffff02U
#define TAG_LEFT 0xffffff03U /* The sequence number is that of the last job that was run. */

/* The host writes these before a launch, and then changes only the heartbeat. Waits are counted in
 * turns, and a turn is one look at the doorbell. */
struct launch_args {
    uint32_t heartbeat; /* Workgroups leave if this is 0, or stays the same for `patience` turns. */
    uint32_t patience;
    uint32_t lifetime;  /* A workgroup leaves after this many turns in any case. */
    uint32_t job_turns; /* the turns that a job counts for */
    uint32_t number;
};

/* The push constants: the addresses of the launch_args, and of the first mailbox and outbox. */
struct polling_addresses {
    uint64_t launch, mailboxes, outboxes;
};

#endif
