/* Each operation's two calls: one runs it as a request of one step, and one adds it to a chain. */
#include "client/lib/args.h"
#include "proto/operations.h"

/* A list that is too long arrives cut, but still too long, so args_check() refuses it. */
typedef vkm_arg arg_list[ARGS_MAX_COUNT + 2];

/* The tensors that are a call's parameters. They take the first names in the operation's table. */
struct parameters {
    enum operation_id id;
    const vkm_tensor *first;
    const vkm_tensor *second;
    vkm_tensor *out;
};

static bool is_listed(const struct tensor_spec *spec, const vkm_tensor *tensor) {
    return tensor || (spec->name && !spec->optional);
}

static vkm_step make_step(arg_list all, const struct parameters *given, const vkm_arg *args) {
    const struct operation *operation = &operations[given->id];
    size_t count = 0;
    all[count++] = vkm_input(operation->inputs[0].name, given->first);
    if (is_listed(&operation->inputs[1], given->second))
        all[count++] = vkm_input(operation->inputs[1].name, given->second);
    if (is_listed(&operation->outputs[0], given->out))
        all[count++] = vkm_output(operation->outputs[0].name, given->out);
    FOR_EACH_ARG(arg, args) {
        if (count > ARGS_MAX_COUNT)
            break;
        all[count++] = *arg;
    }
    all[count] = vkm_end();
    return (vkm_step){operation->name, all};
}

static vkm_status run(vkm_client *client, struct parameters given, const vkm_arg *args) {
    arg_list all;
    const vkm_step step = make_step(all, &given, args);
    return vkm_run(client, &step, 1, NULL);
}

static void add(vkm_chain *chain, struct parameters given, const vkm_arg *args) {
    arg_list all;
    const vkm_step step = make_step(all, &given, args);
    vkm_chain_add(chain, step.operation, step.args);
}

vkm_status vkm_scan(vkm_client *client, const vkm_tensor *x, vkm_tensor *out, const vkm_arg *args) {
    return run(client, (struct parameters){OPERATION_SCAN, x, NULL, out}, args);
}

void vkm_chain_scan(vkm_chain *chain, const vkm_tensor *x, vkm_tensor *out, const vkm_arg *args) {
    add(chain, (struct parameters){OPERATION_SCAN, x, NULL, out}, args);
}

vkm_status vkm_sort_offset(vkm_client *client, const vkm_tensor *counts, vkm_tensor *out,
                           const vkm_arg *args) {
    return run(client, (struct parameters){OPERATION_SORT_OFFSET, counts, NULL, out}, args);
}

void vkm_chain_sort_offset(vkm_chain *chain, const vkm_tensor *counts, vkm_tensor *out,
                           const vkm_arg *args) {
    add(chain, (struct parameters){OPERATION_SORT_OFFSET, counts, NULL, out}, args);
}

vkm_status vkm_reduce(vkm_client *client, const vkm_tensor *x, vkm_tensor *out,
                      const vkm_arg *args) {
    return run(client, (struct parameters){OPERATION_REDUCE, x, NULL, out}, args);
}

void vkm_chain_reduce(vkm_chain *chain, const vkm_tensor *x, vkm_tensor *out, const vkm_arg *args) {
    add(chain, (struct parameters){OPERATION_REDUCE, x, NULL, out}, args);
}

vkm_status vkm_softmax(vkm_client *client, const vkm_tensor *x, vkm_tensor *out,
                       const vkm_arg *args) {
    return run(client, (struct parameters){OPERATION_SOFTMAX, x, NULL, out}, args);
}

void vkm_chain_softmax(vkm_chain *chain, const vkm_tensor *x, vkm_tensor *out,
                       const vkm_arg *args) {
    add(chain, (struct parameters){OPERATION_SOFTMAX, x, NULL, out}, args);
}

vkm_status vkm_copy(vkm_client *client, const vkm_tensor *x, vkm_tensor *out, const vkm_arg *args) {
    return run(client, (struct parameters){OPERATION_COPY, x, NULL, out}, args);
}

void vkm_chain_copy(vkm_chain *chain, const vkm_tensor *x, vkm_tensor *out, const vkm_arg *args) {
    add(chain, (struct parameters){OPERATION_COPY, x, NULL, out}, args);
}

vkm_status vkm_histogram(vkm_client *client, const vkm_tensor *x, vkm_tensor *out,
                         const vkm_arg *args) {
    return run(client, (struct parameters){OPERATION_HISTOGRAM, x, NULL, out}, args);
}

void vkm_chain_histogram(vkm_chain *chain, const vkm_tensor *x, vkm_tensor *out,
                         const vkm_arg *args) {
    add(chain, (struct parameters){OPERATION_HISTOGRAM, x, NULL, out}, args);
}

vkm_status vkm_sort(vkm_client *client, const vkm_tensor *x, vkm_tensor *keys,
                    const vkm_arg *args) {
    return run(client, (struct parameters){OPERATION_SORT, x, NULL, keys}, args);
}

void vkm_chain_sort(vkm_chain *chain, const vkm_tensor *x, vkm_tensor *keys, const vkm_arg *args) {
    add(chain, (struct parameters){OPERATION_SORT, x, NULL, keys}, args);
}

vkm_status vkm_topk(vkm_client *client, const vkm_tensor *x, vkm_tensor *keys,
                    const vkm_arg *args) {
    return run(client, (struct parameters){OPERATION_TOPK, x, NULL, keys}, args);
}

void vkm_chain_topk(vkm_chain *chain, const vkm_tensor *x, vkm_tensor *keys, const vkm_arg *args) {
    add(chain, (struct parameters){OPERATION_TOPK, x, NULL, keys}, args);
}

vkm_status vkm_gather(vkm_client *client, const vkm_tensor *x, const vkm_tensor *indices,
                      vkm_tensor *out, const vkm_arg *args) {
    return run(client, (struct parameters){OPERATION_GATHER, x, indices, out}, args);
}

void vkm_chain_gather(vkm_chain *chain, const vkm_tensor *x, const vkm_tensor *indices,
                      vkm_tensor *out, const vkm_arg *args) {
    add(chain, (struct parameters){OPERATION_GATHER, x, indices, out}, args);
}

vkm_status vkm_map(vkm_client *client, const vkm_tensor *a, const vkm_tensor *b, vkm_tensor *out,
                   const vkm_arg *args) {
    return run(client, (struct parameters){OPERATION_MAP, a, b, out}, args);
}

void vkm_chain_map(vkm_chain *chain, const vkm_tensor *a, const vkm_tensor *b, vkm_tensor *out,
                   const vkm_arg *args) {
    add(chain, (struct parameters){OPERATION_MAP, a, b, out}, args);
}

vkm_status vkm_searchsorted(vkm_client *client, const vkm_tensor *x, const vkm_tensor *queries,
                            vkm_tensor *out, const vkm_arg *args) {
    return run(client, (struct parameters){OPERATION_SEARCHSORTED, x, queries, out}, args);
}

void vkm_chain_searchsorted(vkm_chain *chain, const vkm_tensor *x, const vkm_tensor *queries,
                            vkm_tensor *out, const vkm_arg *args) {
    add(chain, (struct parameters){OPERATION_SEARCHSORTED, x, queries, out}, args);
}

vkm_status vkm_compact(vkm_client *client, const vkm_tensor *x, const vkm_tensor *mask,
                       vkm_tensor *out, const vkm_arg *args) {
    return run(client, (struct parameters){OPERATION_COMPACT, x, mask, out}, args);
}

void vkm_chain_compact(vkm_chain *chain, const vkm_tensor *x, const vkm_tensor *mask,
                       vkm_tensor *out, const vkm_arg *args) {
    add(chain, (struct parameters){OPERATION_COMPACT, x, mask, out}, args);
}

vkm_status vkm_runs(vkm_client *client, const vkm_tensor *x, vkm_tensor *out, const vkm_arg *args) {
    return run(client, (struct parameters){OPERATION_RUNS, x, NULL, out}, args);
}

void vkm_chain_runs(vkm_chain *chain, const vkm_tensor *x, vkm_tensor *out, const vkm_arg *args) {
    add(chain, (struct parameters){OPERATION_RUNS, x, NULL, out}, args);
}
