/* Encodes replies. A reply is packed twice, first to measure it and then into memory of exactly
 * that size, so that its data is copied only once. */
#pragma once

#include "proto/pack.h"
#include "proto/request.h"

/* After its map's header, every success in msgpack goes on with these bytes: the keys `id`,
 * `version` and `status`. So the library can recognise one without parsing it. */
struct success_head {
    char before_id[4];
    char id[8]; /* big-endian */
    char after_id[19];
};
#define SUCCESS_HEAD ((struct success_head){"\xa2id\xcf", "", "\xa7version\x01\xa6status\xa2ok"})
_Static_assert(PROTO_VERSION == 1, "after_id holds the version");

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
