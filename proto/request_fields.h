/* The pieces that the request decoder is made of. Each error names the key. */
#ifndef PROTO_REQUEST_FIELDS_H
#define PROTO_REQUEST_FIELDS_H

#include "proto/request.h"
#include "proto/unpack.h"

/* One key of a map, and its value if it is there. A field with no name matches nothing. */
struct field {
    const char *name;
    bool required;
    const msgpack_object *value;
};

/* Hands the entries of a map to the fields. `noun` says what its keys are: a name that is unknown
 * or missing is a bad message if that is FIELD_KEY, and otherwise a bad argument. */
#define FIELD_KEY "key"
bool fields_match(const struct field *map, const char *noun, struct field *fields, size_t count,
                  struct error *error);

/* Each of these succeeds, and leaves the result alone, if the field has no value. */
bool field_has_type(const struct field *field, msgpack_object_type type, struct error *error);
bool field_uint(const struct field *field, uint64_t *result, struct error *error);
bool field_int(const struct field *field, int64_t *result, struct error *error);
bool field_number(const struct field *field, struct number *result, struct error *error);
/* "LO:HI", with LO below HI and HI at most 64. */
bool field_bits(const struct field *field, struct bit_range *result, struct error *error);
bool field_bool(const struct field *field, bool *result, struct error *error);
bool field_handle(const struct field *field, uint64_t *result, struct error *error);
bool field_bytes(const struct field *field, const void **data, uint64_t *size, struct error *error);
/* From 1 to `most` printable bytes, which are copied and then terminated. */
bool field_text(const struct field *field, char *result, uint32_t most, struct error *error);
/* A position in `choices`, which ends with NULL. */
bool field_choice(const struct field *field, const char *const *choices, unsigned *result,
                  struct error *error);
/* One number for each axis. */
bool field_axes(const struct field *field, uint64_t values[VKM_MAX_DIMS], uint32_t *count,
                struct error *error);

/* Reads the numbers of a field that is known to be a list, into enough room for them. */
bool field_entries(const struct field *field, uint64_t *values, struct error *error);

/* Where in the message a matched field's eight bytes are, if it is written as msgpack's uint 64;
 * otherwise NULL. */
const char *field_wide_at(const struct field *field);

/* One entry of `steps`, into a zeroed step. It marks the earlier steps' outputs that it reads. */
bool request_decode_step(const msgpack_object *map, struct request *request, uint32_t index,
                         struct error *error);

#endif
