/* Writing msgpack. These return nothing: a writer that can fail remembers the failure, and its
 * owner asks once, when the message is complete. */
#ifndef PROTO_PACK_H
#define PROTO_PACK_H

#include <msgpack.h>
#include <stdbool.h>
#include <stdint.h>

void pack_string(msgpack_packer *packer, const char *text);

/* A map's key and its value. */
void pack_key_string(msgpack_packer *packer, const char *key, const char *text);
void pack_key_uint(msgpack_packer *packer, const char *key, uint64_t value);
/* Always in nine bytes. The daemon knows a request again if only such numbers differ. */
void pack_key_wide(msgpack_packer *packer, const char *key, uint64_t value);
void pack_key_int(msgpack_packer *packer, const char *key, int64_t value);
void pack_key_bool(msgpack_packer *packer, const char *key, bool value);
/* A list of numbers, such as a shape. */
void pack_key_uints(msgpack_packer *packer, const char *key, const uint64_t *values, size_t count);

/* A key and the head of its value; the caller writes the entries or the bytes. */
void pack_key_map(msgpack_packer *packer, const char *key, size_t count);
void pack_key_array(msgpack_packer *packer, const char *key, size_t count);
void pack_key_bin(msgpack_packer *packer, const char *key, size_t size);

#endif
