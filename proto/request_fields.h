/* Reads and checks the values of a request's msgpack maps. Each error names the key. */
#pragma once

#include "proto/request.h"
#include "proto/unpack.h"

/* One key of a map, and its value if the map has it. A field with no name matches no key. */
struct field {
    const char *name;
    bool required;
    const msgpack_object *value;
};

/* fields_match() gives each field the map's value of the same name. `noun` is what errors call the
 * keys. An unknown or missing key is VKM_BAD_MESSAGE if `noun` is FIELD_KEY, and else
 * VKM_BAD_ARGUMENT. */
#define FIELD_KEY "key"
bool fields_match(const struct field *map, const char *noun, struct field *fields, size_t count,
                  struct error *error);

/* The next functions check a field's value and store it. If the field has no value, they succeed
 * and leave the result alone. */
bool field_has_type(const struct field *field, msgpack_object_type type, struct error *error);
bool field_uint(const struct field *field, uint64_t *result, struct error *error);
bool field_int(const struct field *field, int64_t *result, struct error *error);
bool field_number(const struct field *field, struct number *result, struct error *error);
/* field_bits() reads "LO:HI", with LO below HI and HI at most 64. */
bool field_bits(const struct field *field, struct bit_range *result, struct error *error);
bool field_bool(const struct field *field, bool *result, struct error *error);
bool field_handle(const struct field *field, uint64_t *result, struct error *error);
bool field_bytes(const struct field *field, const void **data, uint64_t *size, struct error *error);
/* field_text() copies from 1 to `most` printable bytes, and adds a NUL. */
bool field_text(const struct field *field, char *result, uint32_t most, struct error *error);
/* field_choice() finds a string's position in `choices`, which ends with NULL. */
bool field_choice(const struct field *field, const char *const *choices, unsigned *result,
                  struct error *error);
/* field_axes() reads a list with one number for each axis. */
bool field_axes(const struct field *field, uint64_t values[VKM_MAX_DIMS], uint32_t *count,
                struct error *error);

/* field_entries() reads the numbers of a field that is known to be a list. `values` must hold them
 * all. */
bool field_entries(const struct field *field, uint64_t *values, struct error *error);
