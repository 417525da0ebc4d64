/* A job's signature holds all that checking and encoding read of a caller's steps, except where the
 * arrays lie. Of that it holds only which tensors are the same, start together or overlap. So two
 * jobs with one signature have the same operands but for their addresses, handles and offsets.
 * Whatever operands.c comes to read must be added here. */
#pragma once

#include "client/lib/encoding/operands.h"

#define SIGNATURE_MAX_BYTES 4096
#define SIGNATURE_MAX_TENSORS 96

struct signed_tensor {
    const vkm_tensor *tensor;
    bool has_memory, is_output;
    uint64_t handle; /* 0 for the caller's memory */
    uint64_t start, span;
};

/* This struct is large, and needs no zeroing. */
struct signature {
    uint32_t size;
    uint32_t tensor_count;
    struct signed_tensor tensors[SIGNATURE_MAX_TENSORS]; /* in the order of the operands */
    char bytes[SIGNATURE_MAX_BYTES];
};

/* signature_write() takes steps that have not been checked. It is false if they are too long, if a
 * tensor does not fit its memory, and for some other faults. Without `has_staging`, it is also
 * false for an array in the caller's memory. */
bool signature_write(struct signature *signature, const vkm_client *client, bool has_staging,
                     const vkm_step *steps, size_t count);
