#include "client/lib/flow.h"

#include <string.h>
#include <sys/param.h>

static void set_source(struct binding *input, struct binding *output) {
    input->route = ROUTE_KEPT;
    input->source = output;
    output->is_read = true;
}

bool flow_link(const struct bindings *bindings, struct binding *input, const vkm_tensor *tensor) {
    for (struct binding *earlier = input; earlier != bindings->items;) {
        earlier--;
        if (earlier->output && earlier->tensor == tensor) {
            set_source(input, earlier);
            return true;
        }
    }
    return false;
}

static bool overlap(const struct binding *a, const struct binding *b) {
    if (a->on_host && b->on_host)
        return host_overlap(&a->host, &b->host);
    return a->route == ROUTE_BUFFER && b->route == ROUTE_BUFFER && a->handle == b->handle &&
           MAX(a->offset, b->offset) < MIN(a->offset + a->layout.span, b->offset + b->layout.span);
}

/* The daemon's links keep their type, so the same bytes as another type need a buffer. */
static bool reinterpret(struct binding *input, struct binding *output, struct error *error) {
    if (output->may_vary)
        return FAIL(error, VKM_BAD_ARGUMENT,
                    "input %s has another type than step %zu writes there, with a length that "
                    "may depend on the data",
                    input->name, output->step);
    input->route = output->route = ROUTE_TEMPORARY;
    input->lender = output;
    return true;
}

/* The caller's memory is written only after the last step, so the input must come from the step. */
static bool take_on_host(struct binding *input, struct binding *output, struct error *error) {
    if (!host_same_places(&output->host, &input->host))
        return FAIL(error, VKM_BAD_ARGUMENT,
                    "input %s overlaps memory that step %zu writes, but is not the same "
                    "elements in the same bytes; use vkm_view() or a resident buffer",
                    input->name, output->step);
    if (input->layout.dtype != output->layout.dtype)
        return reinterpret(input, output, error);
    input->is_view = !input->layout.dense || !layout_same_shape(&input->layout, &output->layout);
    set_source(input, output);
    return true;
}

bool flow_relate_input(const struct bindings *bindings, struct binding *input,
                       struct error *error) {
    /* A buffer needs no link but to carry a length, or while it is new. */
    if (!input->on_host && !(input->route == ROUTE_BUFFER &&
                             (bindings->any_may_vary || input->tensor->flags & VKM_TENSOR_NEW)))
        return true;
    for (struct binding *earlier = input; earlier != bindings->items;) {
        earlier--;
        if (!earlier->output)
            continue;
        if (earlier->tensor == input->tensor && (earlier->may_vary || earlier->is_new)) {
            set_source(input, earlier);
            return true;
        }
        if (overlap(earlier, input))
            return !input->on_host || take_on_host(input, earlier, error);
    }
    return true;
}

static bool check_in_place(const struct binding *output, const struct binding *other,
                           const struct operation *operation, struct error *error) {
    if (other->output)
        return FAIL(error, VKM_BAD_ARGUMENT, "output %s overlaps output %s", output->name,
                    other->name);
    /* Of an operation that this library does not know, any input will do. */
    const char *allowed =
        operation ? operation->inputs[operation_replaced_input(operation, output->name)].name
                  : other->name;
    if (other->layout.dense && host_same_places(&other->host, &output->host) &&
        strcmp(other->name, allowed) == 0)
        return true;
    return FAIL(error, VKM_BAD_ARGUMENT,
                "output %s overlaps %s; it may only be input %s itself, with the same elements in "
                "the same bytes",
                output->name, other->name, allowed);
}

/* The output takes the place of its input, or of the output that this input is. routes_choose()
 * decides whether they need a buffer at all. */
static void replace(struct binding *output, struct binding *input) {
    output->lender = input->source ? input->source : input;
    output->lender->is_replaced = true;
}

bool flow_relate_output(const struct bindings *bindings, struct binding *output,
                        const struct operation *operation, struct error *error) {
    for (struct binding *other = bindings->items; other != output; other++) {
        if (other->step != output->step)
            continue;
        if (output->route == ROUTE_KEPT && other->output && other->tensor == output->tensor)
            return FAIL(error, VKM_BAD_ARGUMENT, "outputs %s and %s are the same intermediate",
                        other->name, output->name);
        if (!output->on_host || !overlap(other, output))
            continue;
        if (!check_in_place(output, other, operation, error))
            return false;
        if (!output->may_vary)
            replace(output, other);
    }
    return true;
}

/* An output goes with the input of its name, and `out_dtype` with the indices if there are any. */
static bool changes_its_step(const struct binding *output, const vkm_arg *args) {
    return args_has_input(args, output->name) ||
           (strcmp(output->name, "indices") == 0 && vkm_arg_find(args, "out_dtype"));
}

bool flow_check_unread(const struct bindings *bindings, size_t step, const vkm_arg *args,
                       struct error *error) {
    const struct binding *unread = NULL;
    bool has_a_use = false;
    FOR_EACH_BINDING(binding, bindings) {
        if (binding->step != step || !binding->output)
            continue;
        if (binding_is_delivered(binding) || binding->is_read)
            has_a_use = true;
        else if (!unread || changes_its_step(binding, args))
            unread = binding;
    }
    if (!unread || (has_a_use && !changes_its_step(unread, args)))
        return true;
    return FAIL(error, VKM_BAD_ARGUMENT,
                "output %s: no later step reads this intermediate, and the step cannot do without "
                "it; a result that is wanted needs data or a buffer",
                unread->name);
}
