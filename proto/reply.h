/* Encoding replies. A reply is packed twice, first to measure it and then into memory of exactly
 * that size, so that its data is copied only once. */
#ifndef PROTO_REPLY_H
#define PROTO_REPLY_H

#include "proto/pack.h"
#include "proto/request.h"

struct reply_writer {
    msgpack_packer packer;
    char *bytes;
    size_t size; /* so far */
};

/* With NULL for `bytes`, the writer only measures, and reads no data. */
msgpack_packer *reply_writer_start(struct reply_writer *writer, void *bytes);

struct reply_stats {
    uint64_t batch_jobs;
    uint64_t batch_clients;
    uint64_t gpu_ns;
    uint64_t queue_ns;
};

void reply_pack_error(msgpack_packer *packer, uint64_t id, const struct error *error);
/* The head of a success; the caller packs `more` keys after it. */
void reply_pack_ok(msgpack_packer *packer, uint64_t id, size_t more);
/* The keys "dtype" and "shape". */
void reply_pack_type(msgpack_packer *packer, const struct layout *layout);
/* The reply to `run` or `describe`, from checked steps. An inline output's bytes are its `data`. */
void reply_pack_steps(msgpack_packer *packer, const struct request *request,
                      const struct reply_stats *stats);
/* Makes what reply_pack_steps() wrote the reply to another request. */
void reply_set_id(void *reply, uint64_t id);
/* The reply to `read`. */
void reply_pack_data(msgpack_packer *packer, const struct request *request, const void *data);
/* The key "operations" of `hello`. */
void reply_pack_operations(msgpack_packer *packer);

#endif
