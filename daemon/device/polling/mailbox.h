/* A mailbox carries one job at a time to one workgroup of a polling kernel, and the result back.
 * shaders/polling/args.h has the layout of its memory. */
#pragma once

#include <stdatomic.h>
#include <sys/param.h>

#include "daemon/device/polling/checksum.h"
#include "daemon/gpu/command.h"

/* Fields that different threads write lie this far apart. */
#define MAILBOX_SPACING 128

/* A parcel is a job of one dispatch, with its operands in host memory. The command has addresses in
 * the mailbox for those: the inputs follow each other from parcel_inputs_offset() on, each padded
 * to whole cache lines, and the output is at MAILBOX_OUTPUT. */
struct parcel {
    char *output; /* NULL if the output is resident */
    uint32_t output_size, input_count;
    bool is_resident; /* An input or the output is resident. */
    struct parcel_input {
        const char *bytes;
        size_t size;
    } inputs[MAX_SOURCES];
    struct gpu_command command;
};

enum presence { WORKGROUP_AWAITED, WORKGROUP_ARRIVED, WORKGROUP_LEFT };

/* A launch owns its mailboxes. The event loop uses them, and lends each job to at most one courier.
 */
struct mailbox {
    /* These change only between launches. */
    alignas(MAILBOX_SPACING) const struct checksum_keys *keys;
    char *bytes;
    uint64_t address;
    const char *outbox;
    uint32_t launch_number;

    alignas(MAILBOX_SPACING) uint32_t sequence; /* the number of the latest job */
    struct parcel parcel;

    /* The courier sets this, unless the loop asks for the job back first. See couriers.h. */
    alignas(MAILBOX_SPACING) _Atomic enum delivery {
        DELIVERY_UNDER_WAY,
        DELIVERY_RECALLED,
        DELIVERY_RETURNED,
        DELIVERY_DONE
    } delivery;

    /* Only the loop uses the rest. */
    alignas(MAILBOX_SPACING) enum presence presence;
    uint32_t served; /* how many jobs the workgroup ran, once it has left */
    struct launch *launch;
    struct polled_kernel *kernel;
    struct courier *courier; /* the courier that has the job, or NULL */
    void *owner;             /* whose job the mailbox holds, or NULL if it is free */
    uint64_t sent_at;
    bool is_doubtful; /* The result is late, or the workgroup has gone. */
};

static inline uint32_t parcel_inputs_offset(bool has_expression) {
    return MAILBOX_JOB + JOB_EXPRESSION +
           (has_expression ? roundup(sizeof(struct expression_args), CACHE_LINE) : 0);
}

/* mailbox_reset() readies the mailbox for a launch that is about to be submitted. */
void mailbox_reset(struct mailbox *mailbox, uint32_t launch_number);
/* mailbox_flush() sends this thread's writes to mapped device memory on their way. */
void mailbox_flush(void);

/* mailbox_post() copies the parcel to the device, as job number `sequence`. */
void mailbox_post(const struct mailbox *mailbox);
/* mailbox_collect() is true if the job has run and its whole result has come. Only then does it
 * write the parcel's output. */
bool mailbox_collect(const struct mailbox *mailbox);
/* mailbox_update_presence() takes note of the workgroup's arrival or leaving. */
void mailbox_update_presence(struct mailbox *mailbox);
