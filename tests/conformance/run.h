/* What a case runs with, and how it reports what went wrong. */
#pragma once

#include <stdbool.h>
#include <vkmill.h>

#include "proto/error.h"

/* A way to reach a daemon: through the lane, through nng, or the other daemon of --compare. */
struct transport {
    const char *name;
    const char *address;
    bool has_shared_buffers;
};

/* One run of one case through one transport. It belongs to the case's thread. */
struct run {
    const struct transport *transport;
    vkm_client *client;
    struct transcript *transcript;
    bool has_f64;
    vkm_status status; /* of the call that failed the case, if one did */
    char failure[512]; /* the first thing that went wrong */
};

/* Records the failure and returns false. */
bool fail(struct run *run, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Records a failure that the model has described, and returns false. */
bool fail_with(struct run *run, const struct error *error);
/* True if a call of libvkmill succeeded. Otherwise the case fails with its message. */
bool succeeds(struct run *run, vkm_status status);
/* True if a call ended in bad_argument. Otherwise the case fails. */
bool is_refusal(struct run *run, vkm_status status);
/* True if two ranges hold the same bytes. Otherwise the case fails with `complaint`. */
bool same_bytes(struct run *run, const void *got, const void *want, uint64_t size,
                const char *complaint);
