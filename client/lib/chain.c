/* The public calls on a chain, which is a list of steps that owns its arguments. */
#include <stdlib.h>
#include <string.h>

#include "client/lib/base/handles.h"
#include "client/lib/encoding/args.h"
#include "proto/bounds.h"

struct vkm_chain {
    vkm_client *client;
    vkm_step steps[PROTO_MAX_STEPS]; /* Each step's `args` is one allocation, with its strings. */
    size_t count;
    struct error error; /* the first error in building the chain */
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

void vkm_chain_add(vkm_chain *chain, const char *operation, const vkm_arg *args) {
    if (!chain || chain->error.status != VKM_OK)
        return;
    struct error *error = &chain->error;
    if (chain->count == PROTO_MAX_STEPS)
        error_set(error, VKM_TOO_LARGE, "a chain has at most %d steps", PROTO_MAX_STEPS);
    else if (require(operation, "operation", error) && args_check(args, error) &&
             copy_step(&chain->steps[chain->count], operation, args, error))
        chain->count++;
    if (error->status != VKM_OK)
        error_prefix(error, "step %zu", chain->count);
}

static vkm_status check(const vkm_chain *chain) {
    struct error error;
    if (!require(chain, "chain", &error) || !client_usable(chain->client, &error))
        return to_status(false, &error);
    return to_status(chain->error.status == VKM_OK, &chain->error);
}

vkm_status vkm_chain_describe(vkm_chain *chain) {
    vkm_status status = check(chain);
    return status == VKM_OK ? vkm_describe(chain->client, chain->steps, chain->count) : status;
}

vkm_status vkm_chain_run(vkm_chain *chain, const vkm_arg *args) {
    vkm_status status = check(chain);
    return status == VKM_OK ? vkm_run(chain->client, chain->steps, chain->count, args) : status;
}

vkm_status vkm_chain_submit(vkm_chain *chain, const vkm_arg *args, vkm_job **job) {
    if (job)
        *job = NULL;
    vkm_status status = check(chain);
    return status == VKM_OK ? vkm_submit(chain->client, chain->steps, chain->count, args, job)
                            : status;
}
