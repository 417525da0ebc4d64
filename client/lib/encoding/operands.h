/* The operands of a request, which are the inputs and outputs of all its steps. This module checks
 * them, finds which inputs are earlier outputs, and refuses overlaps that are not allowed. */
#pragma once

#include "client/lib/base/host_array.h"
#include "client/lib/encoding/args.h"
#include "client/lib/encoding/tensor.h"
#include "proto/unpack.h"

/* The daemon cannot read the id of a request with too many values, and every later request would
 * wait for that id. A tensor takes at most 32 values, so this leaves half for all the rest. */
#define OPERANDS_MAX_COUNT (UNPACK_MAX_VALUES / 64)

/* Where the daemon finds an operand's data. The last three are for the caller's memory. */
enum storage {
    STORAGE_NONE,     /* The operand is only being described. */
    STORAGE_BUFFER,   /* in the caller's buffer, resident or shared */
    STORAGE_INTERNAL, /* within the job: an intermediate, or an input that is an earlier output */
    STORAGE_INLINE,   /* within the request or its reply */
    STORAGE_STAGING,  /* in the staging area, where the kernels use it in place */
    STORAGE_TEMPORARY /* in a temporary buffer on the device */
};

/* One input or output of one step. */
struct operand {
    char name[ARGS_MAX_NAME + 1];
    size_t step;
    vkm_tensor *tensor; /* the caller's struct, valid until the call that was given it returns */
    bool is_output;
    bool on_host;        /* The tensor is in the caller's memory, whatever its storage is. */
    bool may_vary;       /* This output's length may depend on the data; only the daemon knows. */
    bool is_read;        /* This output is some input's source. */
    bool is_overwritten; /* A later output covers every one of this operand's bytes. */
    bool is_view;        /* This input sees its source through `layout` and `offset`. */
    bool is_new;         /* The job makes this output's buffer. */
    bool fits_staging;
    enum storage storage;
    uint64_t handle;
    uint64_t offset;
    struct operand *alias_of; /* the earlier operand whose storage this one shares, or NULL */
    struct operand *source;   /* the earlier output that the daemon gives this input, or NULL */
    char *spilled;            /* a copy of its temporary buffer, if that had to be freed early */
    /* These two are large, so they come last and are not zeroed. */
    struct layout layout;   /* as the request gives it; no dtype for an output to be described */
    struct host_array host; /* set only with `on_host` */
};

/* The operands in the order of the steps, with each step's inputs before its outputs. */
struct operands {
    struct operand *items;
    size_t count;
    /* Each of these is true if it holds for any operand. */
    bool any_intermediate;
    bool any_may_vary;
    bool any_temporary;
    bool any_in_reply;
};

#define FOR_EACH_OPERAND(each, operands)                                                           \
    for (struct operand * (each) = (operands)->items;                                              \
         (each) != (operands)->items + (operands)->count; (each)++)

/* operand_is_returned() is true of the outputs that the request and its reply list. */
static inline bool operand_is_returned(const struct operand *operand) {
    return operand->is_output && operand->storage != STORAGE_INTERNAL;
}

/* operands_collect() fills a zeroed list from the steps, for running on that client. With a NULL
 * client, the steps are only to be described. For arrays in the caller's memory,
 * job.c has the last word on `storage`. The caller frees `items`, even after a failure. */
bool operands_collect(struct operands *operands, const vkm_client *client, const vkm_step *steps,
                      size_t count, struct error *error);
