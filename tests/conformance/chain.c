#include "chain.h"

#include <stdlib.h>
#include <string.h>

#include "data.h"

bool chain_create(struct run *run, struct chain *chain, const struct spec *spec,
                  uint64_t elements) {
    struct random random = {spec->seed};
    struct spec all = {.dtype = spec->dtype, .shape = SHAPE(elements)};
    void *values = data_input(&all, &random);
    bool passed = array_create(run, &chain->array, all.dtype, &all.shape, spec->x, values, &random);
    free(values);
    chain->end = memcpy(allocate(chain->array.size, 1), chain->array.before, chain->array.size);
    return passed;
}

void chain_free(struct chain *chain) {
    array_free(&chain->array);
    free(chain->end);
}

static vkm_tensor range_at(const struct chain *chain, const struct shape *shape, uint64_t first) {
    const vkm_tensor *whole = &chain->array.tensor;
    vkm_tensor range = shape_tensor(shape, whole->dtype);
    range.buffer = whole->buffer;
    range.offset = whole->offset + first * vkm_dtype_size(whole->dtype);
    return range;
}

void chain_add(struct chain *chain, const struct spec *spec, uint64_t from, uint64_t to) {
    struct link *link = &chain->links[chain->count];
    struct shape result = spec_result_shape(spec);
    link->spec = *spec;
    link->x = range_at(chain, &spec->shape, from);
    link->out = range_at(chain, &result, to);
    call_init(&link->call, spec, &link->x, NULL, &link->out);
    chain->steps[chain->count++] = link->call.step;
}

static bool run_link(struct run *run, struct chain *chain, const struct link *link) {
    struct array *array = &chain->array;
    struct shape result = spec_result_shape(&link->spec);
    const uint8_t *out = array->bytes + link->out.offset;
    if (!succeeds(run, vkm_run(run->client, &link->call.step, 1, NULL)) ||
        !array_fetch(run, array) ||
        !check_result(run, &link->spec, chain->end + link->x.offset, NULL, out, array->bytes,
                      array->size))
        return false;
    memcpy(chain->end + link->out.offset, out,
           shape_count(&result) * vkm_dtype_size(link->out.dtype));
    return same_bytes(run, array->bytes, chain->end, array->size, "a step wrote past its output");
}

bool chain_run_one_by_one(struct run *run, struct chain *chain) {
    bool passed = true;
    for (size_t i = 0; passed && i < chain->count; i++)
        passed = run_link(run, chain, &chain->links[i]);
    return passed;
}

bool chain_rewind(struct run *run, const struct chain *chain) {
    return array_store(run, &chain->array);
}

bool chain_check_end(struct run *run, struct chain *chain, const char *complaint) {
    return array_fetch(run, &chain->array) &&
           same_bytes(run, chain->array.bytes, chain->end, chain->array.size, complaint);
}
