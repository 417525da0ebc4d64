/* The structs behind a caller's vkm_client and vkm_buffer. Several layers read them. */
#pragma once

#include <pthread.h>

#include "client/lib/base/common.h"
#include "client/lib/base/mapping.h"
#include "proto/bounds.h"

/* A client owns its parts, its buffers and its jobs. Any threads may share it. */
struct vkm_client {
    /* These are fixed once the client is connected. */
    unsigned generation; /* see fork_generation */
    struct connection *connection;
    struct programs *programs;
    struct staging *staging;
    struct temporaries *temporaries;

    pthread_mutex_t lock; /* guards the rest */
    LIST_HEAD(, vkm_buffer) buffers;
    LIST_HEAD(, vkm_job) jobs;
    uint64_t declared_buffers;
};

/* A caller's resident or shared buffer. Any threads may share it. */
struct vkm_buffer {
    vkm_client *client;
    uint64_t handle;
    uint64_t size;
    bool is_temporary; /* binding_reserve() gave the buffer its memory. */
    bool needs_pages;  /* A temporary buffer will be read into memory that may have no pages yet. */
    struct mapping mapping; /* closed unless the buffer is shared */
    /* A buffer opened by name has that name's types. The logical type is "" if there is none. */
    vkm_dtype named_dtype;
    char logical_type[PROTO_MAX_LOGICAL_TYPE_BYTES + 1];
    LIST_ENTRY(vkm_buffer) entry;
};

/* client_is_inherited() is true in a fork of the process that connected. Nothing of the client may
 * be touched there: its locks may be held, and its socket and rings are gone. */
static inline bool client_is_inherited(const vkm_client *client) {
    return client->generation != fork_generation;
}

/* client_usable() refuses a client that is NULL or inherited. */
static inline bool client_usable(const vkm_client *client, struct error *error) {
    return require(client, "client", error) &&
           (!client_is_inherited(client) ||
            FAIL(error, VKM_FORKED,
                 "the handle belongs to the parent of this forked process, which needs a "
                 "vkm_connect() of its own"));
}
