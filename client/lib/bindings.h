/* The tensors of a request, checked, and the way that each one's data goes. */
#ifndef LIB_BINDINGS_H
#define LIB_BINDINGS_H

#include "client/lib/args.h"
#include "client/lib/client.h"
#include "client/lib/host.h"

enum route {
    ROUTE_NONE,   /* only described */
    ROUTE_BUFFER, /* in the caller's buffer, resident or shared */
    ROUTE_KEPT,   /* an output that stays on the device, or an input that is an earlier output */
    /* The rest are in the caller's memory. */
    ROUTE_INLINE,   /* within the request or its reply */
    ROUTE_STAGING,  /* copied to or from staging, where the kernels use it */
    ROUTE_TEMPORARY /* through a resident buffer of the library's */
};

struct binding {
    char name[ARGS_MAX_NAME + 1];
    size_t step;
    vkm_tensor *tensor; /* the caller's, until the call that was given it returns */
    bool output;
    bool on_host;  /* the tensor is in the caller's memory, whatever its route */
    bool may_vary; /* an output whose length might depend on the data, as only the daemon knows */
    bool is_read;  /* an output that is some input's source */
    bool is_replaced; /* a later output covers every one of its bytes */
    bool is_view;     /* an input that sees its source through `layout` and `offset` */
    bool is_new;      /* an output whose buffer the job makes */
    bool suits_staging;
    enum route route;
    uint64_t handle;
    uint64_t offset;
    /* The earlier binding whose buffer or staging this one uses; NULL if it has its own. */
    struct binding *lender;
    char *spilled; /* the bytes of its own temporary buffer, if that had to be freed early */
    /* The output that the daemon gives this input. */
    struct binding *source;
    /* These are large, so they come last and do not start from zeroes. */
    struct layout layout;   /* as the daemon is told it; no dtype for an output to be described */
    struct host_array host; /* only if `on_host` */
};

/* In the order of the steps, with each step's inputs before its outputs. */
struct bindings {
    struct binding *items;
    size_t count;
    bool any_kept; /* of the outputs */
    bool any_may_vary;
    bool any_temporary;
    bool any_in_reply;
};

#define FOR_EACH_BINDING(binding, bindings)                                                        \
    for (struct binding * (binding) = (bindings)->items;                                           \
         (binding) != (bindings)->items + (bindings)->count; (binding)++)

/* Whether the library has to move the tensor's data. */
static inline bool binding_travels(const struct binding *binding) {
    return binding->on_host && binding->route != ROUTE_KEPT;
}

/* Whether it is among its step's outputs in the request and in the reply. */
static inline bool binding_is_delivered(const struct binding *binding) {
    return binding->output && binding->route != ROUTE_KEPT;
}

/* Both start from zeroes and leave `items` for the caller to free, even when they fail. After
 * the second, the routes in the caller's memory are still to be chosen. */
bool bindings_for_describe(struct bindings *bindings, const vkm_step *steps, size_t count,
                           struct error *error);
bool bindings_for_run(struct bindings *bindings, const vkm_client *client, const vkm_step *steps,
                      size_t count, struct error *error);

#endif
