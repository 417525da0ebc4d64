/* Packing the reply to `status`, and the parts that the reply to `hello` shares with it. */
#pragma once

#include "daemon/device/device.h"
#include "daemon/stats/counters.h"
#include "proto/pack.h"

/* The limit keeps the reply well within the protocol's limit on values. */
#define STATUS_MAX_OTHER_USERS 1024

struct named_number {
    const char *name;
    uint64_t value;
};

struct user_status {
    uint64_t uid, clients, queued_jobs, queued_bytes;
    uint64_t buffer_bytes, scratch_bytes, shared_bytes, named_buffers, named_bytes;
};

/* The server gathers what the reply shows into this struct. */
struct status {
    const struct counters *counters;
    const struct device *device;
    const char *nng_release;
    uint64_t now_ms, buffers;
    struct user_status user;
    const struct user_status *other_users;
    size_t other_user_count;
};

void status_pack(msgpack_packer *packer, uint64_t id, const struct status *status);
/* status_pack_device() begins the map that describes a device. The caller packs `more` keys. */
void status_pack_device(msgpack_packer *packer, const struct gpu_info *info, uint32_t index,
                        size_t more);
/* status_pack_numbers() packs a key whose value is a map of the numbers. */
void status_pack_numbers(msgpack_packer *packer, const char *key,
                         const struct named_number *numbers, size_t count);
