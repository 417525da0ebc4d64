#include "proto/request_fields.h"

#include <ctype.h>
#include <inttypes.h>

#include "proto/names.h"
#include "proto/printable.h"
#include "proto/text.h"

static const char *type_text(msgpack_object_type type) {
    static const char *const texts[] = {
        [MSGPACK_OBJECT_NIL] = "nil",
        [MSGPACK_OBJECT_BOOLEAN] = "a bool",
        [MSGPACK_OBJECT_POSITIVE_INTEGER] = "an integer",
        [MSGPACK_OBJECT_NEGATIVE_INTEGER] = "an integer",
        [MSGPACK_OBJECT_FLOAT32] = "a float",
        [MSGPACK_OBJECT_FLOAT64] = "a float",
        [MSGPACK_OBJECT_STR] = "a string",
        [MSGPACK_OBJECT_ARRAY] = "a list",
        [MSGPACK_OBJECT_MAP] = "a map",
        [MSGPACK_OBJECT_BIN] = "bin",
        [MSGPACK_OBJECT_EXT] = "ext",
    };
    return texts[type];
}

static bool wrong_type(const struct field *field, const char *wanted, struct error *error) {
    return FAIL(error, VKM_BAD_MESSAGE, "%s must be %s, not %s", field->name, wanted,
                type_text(field->value->type));
}

bool field_has_type(const struct field *field, msgpack_object_type type, struct error *error) {
    return !field->value || field->value->type == type || wrong_type(field, type_text(type), error);
}

/* The valid names, as a list for the error about an unknown one. */
struct known {
    char text[160];
};

static void known_add(struct known *known, const char *name) {
    text_append(known->text, sizeof known->text, "%s%s", known->text[0] ? ", " : "", name);
}

static bool unknown(const char *noun, const msgpack_object *name, const struct known *known,
                    vkm_status status, struct error *error) {
    return FAIL(error, status, "unknown %s \"%s\" (known: %s)", noun,
                printable_name(name->via.str.ptr, name->via.str.size).text, known->text);
}

static struct field *field_named(struct field *fields, size_t count, const msgpack_object *key) {
    for (size_t i = 0; i < count; i++) {
        if (fields[i].name && unpack_is(key, fields[i].name))
            return &fields[i];
    }
    return NULL;
}

bool fields_match(const struct field *map, const char *noun, struct field *fields, size_t count,
                  struct error *error) {
    if (!field_has_type(map, MSGPACK_OBJECT_MAP, error))
        return false;
    vkm_status status = strcmp(noun, FIELD_KEY) == 0 ? VKM_BAD_MESSAGE : VKM_BAD_ARGUMENT;
    for (uint32_t entry = 0; map->value && entry < map->value->via.map.size; entry++) {
        const msgpack_object_kv *pair = &map->value->via.map.ptr[entry];
        if (pair->key.type != MSGPACK_OBJECT_STR)
            return FAIL(error, VKM_BAD_MESSAGE, "each key of %s must be a string, not %s",
                        map->name, type_text(pair->key.type));
        struct field *field = field_named(fields, count, &pair->key);
        if (!field) {
            struct known known = {""};
            for (size_t i = 0; i < count; i++) {
                if (fields[i].name)
                    known_add(&known, fields[i].name);
            }
            return unknown(noun, &pair->key, &known, status, error);
        }
        if (field->value)
            return FAIL(error, VKM_BAD_MESSAGE, "%s \"%s\" is repeated", noun, field->name);
        field->value = &pair->val;
    }
    for (size_t i = 0; i < count; i++) {
        if (fields[i].name && fields[i].required && !fields[i].value)
            return FAIL(error, status, "%s \"%s\" is missing", noun, fields[i].name);
    }
    return true;
}

bool field_uint(const struct field *field, uint64_t *result, struct error *error) {
    if (!field->value)
        return true;
    if (field->value->type == MSGPACK_OBJECT_NEGATIVE_INTEGER)
        return BAD(error, "%s must not be negative, but is %" PRId64, field->name,
                   field->value->via.i64);
    if (!field_has_type(field, MSGPACK_OBJECT_POSITIVE_INTEGER, error))
        return false;
    *result = field->value->via.u64;
    return true;
}

bool field_int(const struct field *field, int64_t *result, struct error *error) {
    if (!field->value)
        return true;
    if (field->value->type != MSGPACK_OBJECT_NEGATIVE_INTEGER) {
        if (!field_has_type(field, MSGPACK_OBJECT_POSITIVE_INTEGER, error))
            return false;
        if (field->value->via.u64 > INT64_MAX)
            return BAD(error, "%s %" PRIu64 " is out of range", field->name, field->value->via.u64);
    }
    *result = field->value->via.i64;
    return true;
}

bool field_number(const struct field *field, struct number *result, struct error *error) {
    if (!field->value)
        return true;
    switch (field->value->type) {
    case MSGPACK_OBJECT_POSITIVE_INTEGER:
        *result = (struct number){.kind = NUMBER_UNSIGNED, .u = field->value->via.u64};
        return true;
    case MSGPACK_OBJECT_NEGATIVE_INTEGER:
        *result = (struct number){.kind = NUMBER_NEGATIVE, .i = field->value->via.i64};
        return true;
    case MSGPACK_OBJECT_FLOAT32:
    case MSGPACK_OBJECT_FLOAT64:
        *result = (struct number){.kind = NUMBER_FLOAT, .f = field->value->via.f64};
        return true;
    default:
        return wrong_type(field, "a number", error);
    }
}

#define MAX_BIT 64

/* take_bit_number() reads the digits of a bit's number, and stops once it exceeds MAX_BIT. */
static bool take_bit_number(const char **at, const char *end, uint32_t *number) {
    const char *start = *at;
    for (*number = 0; *at < end && isdigit((unsigned char)**at) && *number <= MAX_BIT; ++*at)
        *number = 10 * *number + (uint32_t)(**at - '0');
    return *at > start && *number <= MAX_BIT;
}

bool field_bits(const struct field *field, struct bit_range *result, struct error *error) {
    if (!field->value)
        return true;
    if (field->value->type != MSGPACK_OBJECT_STR)
        return wrong_type(field, "a string such as \"8:16\"", error);
    const msgpack_object_str *text = &field->value->via.str;
    const char *at = text->ptr, *end = at + text->size;
    if (take_bit_number(&at, end, &result->low) && at < end && *at++ == ':' &&
        take_bit_number(&at, end, &result->high) && at == end && result->low < result->high)
        return true;
    return BAD(error, "%s is \"%s\"; it must be LO:HI, with LO below HI and HI at most %d",
               field->name, printable_name(text->ptr, text->size).text, MAX_BIT);
}

bool field_bool(const struct field *field, bool *result, struct error *error) {
    if (!field_has_type(field, MSGPACK_OBJECT_BOOLEAN, error))
        return false;
    if (field->value)
        *result = field->value->via.boolean;
    return true;
}

bool field_handle(const struct field *field, uint64_t *result, struct error *error) {
    if (!field_uint(field, result, error))
        return false;
    return !field->value || *result ||
           FAIL(error, VKM_BAD_HANDLE, "%s is 0, which is never a handle", field->name);
}

bool field_bytes(const struct field *field, const void **data, uint64_t *size,
                 struct error *error) {
    if (!field_has_type(field, MSGPACK_OBJECT_BIN, error))
        return false;
    if (field->value) {
        *data = field->value->via.bin.ptr;
        *size = field->value->via.bin.size;
    }
    return true;
}

bool field_text(const struct field *field, char *result, uint32_t most, struct error *error) {
    if (!field->value)
        return true;
    if (!field_has_type(field, MSGPACK_OBJECT_STR, error))
        return false;
    const msgpack_object_str *text = &field->value->via.str;
    if (text->size == 0 || text->size > most)
        return BAD(error, "%s has %" PRIu32 " bytes, but must have from 1 to %" PRIu32, field->name,
                   text->size, most);
    if (!is_printable(text->ptr, text->size))
        return BAD(error, "%s is \"%s\", but must be UTF-8 with no control characters", field->name,
                   printable_name(text->ptr, text->size).text);
    memcpy(result, text->ptr, text->size);
    result[text->size] = '\0';
    return true;
}

bool field_choice(const struct field *field, const char *const *choices, unsigned *result,
                  struct error *error) {
    if (!field->value)
        return true;
    if (!field_has_type(field, MSGPACK_OBJECT_STR, error))
        return false;
    int index = names_find(choices, field->value->via.str.ptr, field->value->via.str.size);
    if (index >= 0) {
        *result = (unsigned)index;
        return true;
    }
    struct known known = {""};
    for (size_t i = 0; choices[i]; i++)
        known_add(&known, choices[i]);
    return unknown(field->name, field->value, &known, VKM_BAD_ARGUMENT, error);
}

bool field_entries(const struct field *field, uint64_t *values, struct error *error) {
    const msgpack_object_array *list = &field->value->via.array;
    for (uint32_t i = 0; i < list->size; i++) {
        if (!field_uint(&(struct field){.name = "each entry", .value = &list->ptr[i]}, &values[i],
                        error))
            return FAIL_IN(error, "%s", field->name);
    }
    return true;
}

bool field_axes(const struct field *field, uint64_t values[VKM_MAX_DIMS], uint32_t *count,
                struct error *error) {
    if (!field->value)
        return true;
    if (!field_has_type(field, MSGPACK_OBJECT_ARRAY, error))
        return false;
    const msgpack_object_array *list = &field->value->via.array;
    if (list->size > VKM_MAX_DIMS)
        return FAIL(error, VKM_TOO_LARGE, "%s has %" PRIu32 " dimensions; the limit is %d",
                    field->name, list->size, VKM_MAX_DIMS);
    *count = list->size;
    return field_entries(field, values, error);
}
