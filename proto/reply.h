/* Encodes replies. A reply is packed twice, first to measure it and then into memory of exactly
 * that size, so that its data is copied only once. */
#pragma once

#include "proto/pack.h"
#include "proto/request.h"

struct reply_writer {
    msgpack_packer packer;
    char *bytes;
    size_t size; /* bytes packed so far */
};

/* reply_writer_start() returns a packer that writes to `bytes`. If that is NULL, the packer only
 * counts the size, and reads no data. */
msgpack_packer *reply_writer_start(struct reply_writer *writer, void *bytes);

struct reply_stats {
    uint64_t batch_jobs;
    uint64_t batch_clients;
    uint64_t gpu_ns;
    uint64_t queue_ns;
};

void reply_pack_error(msgpack_packer *packer, uint64_t id, const struct error *error);
/* reply_pack_ok() starts a successful reply. The caller packs `more` keys after it. */
void reply_pack_ok(msgpack_packer *packer, uint64_t id, size_t more);
/* reply_pack_type() packs the keys "dtype" and "shape". */
void reply_pack_type(msgpack_packer *packer, const struct layout *layout);
/* reply_pack_steps() packs the reply to `run` or `describe`, from checked steps. It takes an inline
 * output's bytes from its `data`. */
void reply_pack_steps(msgpack_packer *packer, const struct request *request,
                      const struct reply_stats *stats);
/* reply_pack_data() packs the reply to `read`. */
void reply_pack_data(msgpack_packer *packer, const struct request *request, const void *data);
/* reply_pack_operations() packs the key "operations" of the reply to `hello`. */
void reply_pack_operations(msgpack_packer *packer);
