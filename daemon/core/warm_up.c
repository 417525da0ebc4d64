#include "daemon/core/warm_up.h"

#include <stdlib.h>
#include <string.h>

#include "proto/pack.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))

static const struct job_kind {
    const char *operation, *dtype;
} kinds[] = {
    {"scan", "u32"},   {"scan", "i64"},   {"scan", "f32"},    {"scan", "f64"}, {"reduce", "i64"},
    {"reduce", "f32"}, {"reduce", "f64"}, {"softmax", "f32"}, {"sort", "u32"},
};
static const uint64_t lengths[] = {1024, UINT64_C(1) << 20, UINT64_C(1) << 24};

_Static_assert(COUNT(kinds) * COUNT(lengths) <= WARM_UP_MAX_RECIPES, "every recipe has a place");

struct message {
    char bytes[256];
    size_t size;
};

static int append(void *context, const char *bytes, size_t size) {
    struct message *message = context;
    if (size > sizeof message->bytes - message->size)
        return -1;
    memcpy(message->bytes + message->size, bytes, size);
    message->size += size;
    return 0;
}

/* Its buffers are never looked up. */
static void pack_request(msgpack_packer *packer, const struct job_kind *kind, uint64_t length) {
    msgpack_pack_map(packer, 4);
    pack_key_uint(packer, "version", PROTO_VERSION);
    pack_key_uint(packer, "id", 1);
    pack_key_string(packer, "command", "run");
    pack_key_array(packer, "steps", 1);
    msgpack_pack_map(packer, 3);
    pack_key_string(packer, "operation", kind->operation);
    pack_key_map(packer, "inputs", 1);
    pack_key_map(packer, "x", 3);
    pack_key_string(packer, "dtype", kind->dtype);
    pack_key_uints(packer, "shape", &length, 1);
    pack_key_uint(packer, "buffer", 1);
    pack_key_map(packer, "outputs", 1);
    pack_key_map(packer, strcmp(kind->operation, "sort") == 0 ? "keys" : "out", 1);
    pack_key_uint(packer, "buffer", 2);
}

static struct recipe *plan(const struct job_kind *kind, uint64_t length,
                           const struct tuning *tuning) {
    struct recipe *recipe = calloc(1, sizeof *recipe);
    if (!recipe)
        return NULL;
    recipe->references = 1;
    struct message message = {.size = 0};
    pack_request(&(msgpack_packer){&message, append}, kind, length);
    struct error unused;
    if (request_decode(message.bytes, message.size, &recipe->request, &unused) &&
        recipe_check(recipe, tuning, &unused) && recipe_plan(recipe, tuning, &unused))
        return recipe;
    recipe_release(recipe);
    return NULL;
}

void warm_up_start(struct warm_up *warm_up, const struct tuning *tuning) {
    for (size_t i = 0; i < COUNT(kinds) * COUNT(lengths); i++) {
        struct recipe *recipe = plan(&kinds[i % COUNT(kinds)], lengths[i / COUNT(kinds)], tuning);
        if (recipe)
            warm_up->recipes[warm_up->count++] = recipe;
    }
}

bool warm_up_advance(struct warm_up *warm_up, struct pipelines *pipelines) {
    unsigned kept = 0;
    for (unsigned i = 0; i < warm_up->count; i++) {
        struct recipe *recipe = warm_up->recipes[i];
        struct error unused;
        if (recipe_find_pipelines(recipe, pipelines, false, &unused) == PROGRESS_WAITING)
            warm_up->recipes[kept++] = recipe;
        else
            recipe_release(recipe);
    }
    warm_up->count = kept;
    return kept == 0;
}

void warm_up_drop(struct warm_up *warm_up) {
    while (warm_up->count)
        recipe_release(warm_up->recipes[--warm_up->count]);
}
