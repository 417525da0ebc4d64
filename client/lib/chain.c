/* A list of steps that owns its arguments. Running it is vkm_run() and its kin. */
#include <stdlib.h>
#include <string.h>

#include "client/lib/args.h"
#include "client/lib/client.h"
#include "proto/bounds.h"

/* An output, and what the latest run found and left in it. */
struct room {
    vkm_tensor *tensor;
    uint64_t shape[VKM_MAX_DIMS];
    bool was_cut; /* to its true length, which `left` has */
    vkm_tensor left;
};

struct vkm_chain {
    vkm_client *client;
    vkm_step steps[PROTO_MAX_STEPS]; /* each one's `args` is an allocation that holds all of it */
    size_t count;
    struct room *rooms;
    size_t room_count;
    struct error error; /* the first in building it */
};

vkm_chain *vkm_chain_create(vkm_client *client) {
    vkm_chain *chain = calloc(1, sizeof *chain);
    if (chain)
        chain->client = client;
    return chain;
}

void vkm_chain_free(vkm_chain *chain) {
    if (!chain)
        return;
    for (size_t i = 0; i < chain->count; i++)
        free((void *)chain->steps[i].args);
    free(chain->rooms);
    free(chain);
}

static const char *keep_text(char **next, const char *text) {
    char *copy = *next;
    *next = stpcpy(copy, text) + 1;
    return copy;
}

static bool copy_step(vkm_step *step, const char *operation, const vkm_arg *args,
                      struct error *error) {
    size_t count = 0;
    size_t text_size = strlen(operation) + 1;
    FOR_EACH_ARG(arg, args) {
        count++;
        text_size += strlen(arg->name) + 1;
        if (arg->kind == VKM_ARG_TEXT)
            text_size += strlen(arg->value.text) + 1;
    }
    /* The zeroes end the list. */
    vkm_arg *copy = allocate(1, (count + 1) * sizeof *copy + text_size, error);
    if (!copy)
        return false;
    char *text = (char *)(copy + count + 1);
    for (size_t i = 0; i < count; i++) {
        copy[i] = args[i];
        copy[i].name = keep_text(&text, args[i].name);
        if (args[i].kind == VKM_ARG_TEXT)
            copy[i].value.text = keep_text(&text, args[i].value.text);
    }
    *step = (vkm_step){keep_text(&text, operation), copy};
    return true;
}

static bool add_rooms(vkm_chain *chain, const vkm_arg *args, struct error *error) {
    FOR_EACH_ARG(arg, args) {
        if (arg->kind != VKM_ARG_OUTPUT)
            continue;
        struct room *rooms = reallocarray(chain->rooms, chain->room_count + 1, sizeof *rooms);
        if (!rooms)
            return FAIL(error, VKM_NO_MEMORY, "no host memory for the chain to grow");
        chain->rooms = rooms;
        rooms[chain->room_count++] = (struct room){.tensor = arg->value.output};
    }
    return true;
}

void vkm_chain_add(vkm_chain *chain, const char *operation, const vkm_arg *args) {
    if (!chain || chain->error.status != VKM_OK)
        return;
    struct error *error = &chain->error;
    if (chain->count == PROTO_MAX_STEPS)
        error_set(error, VKM_TOO_LARGE, "a chain has at most %d steps", PROTO_MAX_STEPS);
    else if (require(operation, "operation", error) && args_check(args, error) &&
             add_rooms(chain, args, error) &&
             copy_step(&chain->steps[chain->count], operation, args, error))
        chain->count++;
    if (error->status != VKM_OK)
        error_prefix(error, "step %zu", chain->count);
}

static bool is_as_left(const struct room *room) {
    const vkm_tensor *now = room->tensor;
    const vkm_tensor *left = &room->left;
    return now->data == left->data && now->buffer == left->buffer && now->offset == left->offset &&
           now->dtype == left->dtype && now->ndim == left->ndim &&
           memcmp(now->shape, left->shape, sizeof now->shape) == 0;
}

/* Reports the chain's error, or else gives each output its room. */
static vkm_status prepare(vkm_chain *chain) {
    struct error error;
    if (!require(chain, "chain", &error) || !client_usable(chain->client, &error))
        return conclude(false, &error);
    if (chain->error.status != VKM_OK)
        return conclude(false, &chain->error);
    for (size_t i = 0; i < chain->room_count; i++) {
        struct room *room = &chain->rooms[i];
        if (room->was_cut && is_as_left(room))
            memcpy(room->tensor->shape, room->shape, sizeof room->shape);
        memcpy(room->shape, room->tensor->shape, sizeof room->shape);
        room->was_cut = false;
    }
    return VKM_OK;
}

vkm_status vkm_chain_describe(vkm_chain *chain) {
    vkm_status status = prepare(chain);
    return status == VKM_OK ? vkm_describe(chain->client, chain->steps, chain->count) : status;
}

vkm_status vkm_chain_run(vkm_chain *chain, const vkm_arg *args) {
    vkm_status status = prepare(chain);
    if (status == VKM_OK)
        status = vkm_run(chain->client, chain->steps, chain->count, args);
    for (size_t i = 0; status == VKM_OK && i < chain->room_count; i++) {
        struct room *room = &chain->rooms[i];
        room->was_cut = memcmp(room->shape, room->tensor->shape, sizeof room->shape) != 0;
        if (room->was_cut)
            room->left = *room->tensor;
    }
    return status;
}

vkm_status vkm_chain_submit(vkm_chain *chain, const vkm_arg *args, vkm_job **job) {
    if (job)
        *job = NULL;
    vkm_status status = prepare(chain);
    return status == VKM_OK ? vkm_submit(chain->client, chain->steps, chain->count, args, job)
                            : status;
}
