/* Packing the reply to `status`, and the parts that the reply to `hello` shares with it. */
#pragma once

#include "daemon/device/device.h"
#include "daemon/stats/counters.h"
#include "proto/pack.h"

struct named_number {
    const char *name;
    uint64_t value;
};

/* The server gathers what the reply shows into this struct. */
struct status {
    const struct counters *counters;
    const struct device *device;
    const char *nng_release;
    uint64_t now_ms, buffers;
};

/* status_pack() begins the reply. The caller packs `more` keys after it. */
void status_pack(msgpack_packer *packer, uint64_t id, const struct status *status, size_t more);
/* status_pack_device() begins the map that describes a device. The caller packs `more` keys. */
void status_pack_device(msgpack_packer *packer, const struct gpu_info *info, uint32_t index,
                        size_t more);
/* status_pack_numbers() packs a key whose value is a map of the numbers. */
void status_pack_numbers(msgpack_packer *packer, const char *key,
                         const struct named_number *numbers, size_t count);
/* status_pack_entries() packs the numbers as keys of a map that the caller has begun. */
void status_pack_entries(msgpack_packer *packer, const struct named_number *numbers, size_t count);
