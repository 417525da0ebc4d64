/* The two public functions of each operation. vkm_NAME() runs it as a request of one step, and
 * vkm_chain_NAME() appends that step to a chain. */
#include "client/lib/encoding/args.h"
#include "proto/operations.h"

/* A list that is too long is cut to a length that is still too long, so args_check() refuses it. */
typedef vkm_arg arg_list[ARGS_MAX_COUNT + 2];

/* A function's tensor parameters: the operation's positional inputs and its first output. */
struct parameters {
    enum operation_id id;
    const vkm_tensor *inputs[OPERATION_MAX_INPUTS];
    vkm_tensor *out;
};

/* A required tensor is listed even if it is NULL, so that args_check() names it in its error. */
static bool is_listed(const struct tensor_spec *spec, const vkm_tensor *tensor) {
    return tensor || !spec->optional;
}

static vkm_step make_step(arg_list all, const struct parameters *given, const vkm_arg *args) {
    const struct operation *operation = &operations[given->id];
    size_t count = 0;
    for (size_t i = 0; i < OPERATION_MAX_INPUTS && operation->inputs[i].positional; i++) {
        if (is_listed(&operation->inputs[i], given->inputs[i]))
            all[count++] = vkm_input(operation->inputs[i].name, given->inputs[i]);
    }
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

/* TENSORS_N declares N inputs and the output as parameters, and INPUTS_N lists those inputs. */
#define TENSORS_0 vkm_tensor *out
#define TENSORS_1 const vkm_tensor *a, TENSORS_0
#define TENSORS_2 const vkm_tensor *a, const vkm_tensor *b, TENSORS_0
#define TENSORS_3 const vkm_tensor *a, const vkm_tensor *b, const vkm_tensor *c, TENSORS_0
#define INPUTS_0 NULL
#define INPUTS_1 a
#define INPUTS_2 a, b
#define INPUTS_3 a, b, c

#define DEFINE_FUNCTIONS(name, id, count)                                                          \
    vkm_status vkm_##name(vkm_client *client, TENSORS_##count, const vkm_arg *args) {              \
        return run(client, (struct parameters){id, {INPUTS_##count}, out}, args);                  \
    }                                                                                              \
    void vkm_chain_##name(vkm_chain *chain, TENSORS_##count, const vkm_arg *args) {                \
        add(chain, (struct parameters){id, {INPUTS_##count}, out}, args);                          \
    }
FOR_EACH_OPERATION(DEFINE_FUNCTIONS)
