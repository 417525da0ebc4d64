/* This mutator changes a request's values and keeps it valid msgpack. Changes to its bytes alone
 * seldom get past the decoder, and never give two tensors the same new length. */
#include "proto/operations.h"
#include "proto/unpack.h"
#include "tests/fuzz/fuzz.h"

#define MAX_VALUES 1024

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);

struct values {
    msgpack_object *at[MAX_VALUES];
    size_t count;
};

static void list_values(struct values *values, msgpack_object *value) {
    if (values->count == MAX_VALUES)
        return;
    values->at[values->count++] = value;
    for (uint32_t i = 0; value->type == MSGPACK_OBJECT_ARRAY && i < value->via.array.size; i++)
        list_values(values, &value->via.array.ptr[i]);
    for (uint32_t i = 0; value->type == MSGPACK_OBJECT_MAP && i < value->via.map.size; i++)
        list_values(values, &value->via.map.ptr[i].val);
}

/* Tiles and limits are mostly powers of two. */
static uint64_t draw_number(struct dice *dice) {
    uint64_t power = UINT64_C(1) << below(dice, below(dice, 8) ? 37 : 64);
    const uint64_t numbers[] = {below(dice, 10), power - 1 + below(dice, 3), below(dice, power),
                                below(dice, 4) ? below(dice, 300) : -power};
    return numbers[below(dice, COUNT(numbers))];
}

/* The result is another name from the list that has this one, or NULL. */
static const char *draw_name(struct dice *dice, msgpack_object_str name) {
    const msgpack_object value = {MSGPACK_OBJECT_STR, {.str = name}};
    const char *const *const lists[] = {dtype_names, fold_names, map_op_names};
    for (size_t i = 0; i < COUNT(lists); i++) {
        size_t count = 0;
        bool has_it = false;
        for (; lists[i][count]; count++)
            has_it |= unpack_is(&value, lists[i][count]);
        if (has_it)
            return lists[i][below(dice, count)];
    }
    return operation_find(name.ptr, name.size) ? operations[below(dice, OPERATION_COUNT)].name
                                               : NULL;
}

static void change(struct dice *dice, msgpack_object *value) {
    msgpack_object_union *via = &value->via;
    const char *name = value->type == MSGPACK_OBJECT_STR ? draw_name(dice, via->str) : NULL;
    if (name)
        via->str = (msgpack_object_str){(uint32_t)strlen(name), name};
    else if (value->type == MSGPACK_OBJECT_BOOLEAN)
        via->boolean = !via->boolean;
    else if (value->type == MSGPACK_OBJECT_POSITIVE_INTEGER)
        via->u64 = draw_number(dice);
    else if (value->type == MSGPACK_OBJECT_NEGATIVE_INTEGER)
        via->i64 = -1 - (int64_t)below(dice, VKM_MAX_DIMS + 1);
    else if (value->type == MSGPACK_OBJECT_ARRAY && via->array.size)
        via->array.size--;
    else if (value->type == MSGPACK_OBJECT_MAP && via->map.size) {
        via->map.ptr[below(dice, via->map.size)] = via->map.ptr[via->map.size - 1];
        via->map.size--;
    }
}

static void change_some(struct dice *dice, msgpack_object *root) {
    struct values values = {.count = 0};
    list_values(&values, root);
    /* The first few values are the request itself, its version, its id and its command. */
    size_t first = values.count > 8 && below(dice, 16) ? 5 : 0;
    msgpack_object *chosen = values.at[first + below(dice, values.count - first)];
    const msgpack_object old = *chosen;
    change(dice, chosen);
    bool is_length = old.type == MSGPACK_OBJECT_POSITIVE_INTEGER && old.via.u64 > 1;
    if ((!is_length && old.type != MSGPACK_OBJECT_STR) || !below(dice, 4))
        return;
    for (size_t i = first; i < values.count; i++) {
        if (msgpack_object_equal(*values.at[i], old))
            *values.at[i] = *chosen;
    }
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed) {
    struct dice dice = dice_from(seed);
    msgpack_unpacked parsed = {0};
    msgpack_sbuffer out = {0};
    if (below(&dice, 8) && unpack_message(data, size, &parsed, &(struct error){0})) {
        change_some(&dice, &parsed.data);
        msgpack_pack_object(&(msgpack_packer){&out, msgpack_sbuffer_write}, parsed.data);
    }
    if (out.size && out.size <= max_size)
        memcpy(data, out.data, size = out.size);
    else
        size = LLVMFuzzerMutate(data, size, max_size);
    msgpack_unpacked_destroy(&parsed);
    msgpack_sbuffer_destroy(&out);
    return size;
}
