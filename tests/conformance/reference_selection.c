#include "reference_selection.h"

#include <inttypes.h>
#include <stdlib.h>

#include "reference_keys.h"
#include "spec_selection.h"

/* Whether compact keeps the element; whether a run starts there, or the vector has ended. */
static bool is_chosen(const struct spec *spec, const void *x, const void *mask, uint64_t index) {
    if (spec->operation == COMPACT)
        return load(spec->second.dtype, mask, index) != 0;
    return index == 0 || index == spec->shape.dims[0] ||
           ordered_key(load(spec->dtype, x, index)) != ordered_key(load(spec->dtype, x, index - 1));
}

uint64_t reference_length(const struct spec *spec, const void *x, const void *second) {
    uint64_t length = 0, most = spec_result_shape(spec).dims[0];
    for (uint64_t i = 0; i < most; i++)
        length += is_chosen(spec, x, second, i);
    return length;
}

static uint64_t choose(const struct spec *spec, const void *x, const void *mask, vkm_dtype type,
                       void *wanted) {
    uint64_t length = 0, most = spec_result_shape(spec).dims[0];
    for (uint64_t i = 0; i < most; i++)
        if (is_chosen(spec, x, mask, i))
            store_bits(type, wanted, length++, spec->operation == RUNS ? i : load_bits(type, x, i));
    return length;
}

static void gather(const struct spec *spec, const void *x, const void *indices, void *wanted) {
    struct shape result = spec_result_shape(spec), own = gather_indices_shape(spec);
    struct shape first_of_each = spec->shape;
    struct lines lines = spec_lines(spec);
    first_of_each.dims[gather_axis(spec)] = 1;
    for (uint64_t i = 0; i < shape_count(&result); i++) {
        real index = load(spec->second.dtype, indices, broadcast_index(&own, &result, i));
        uint64_t position = (uint64_t)(index < 0 ? index + lines.length : index);
        uint64_t first = line_start(lines, broadcast_index(&first_of_each, &result, i));
        store_bits(spec->dtype, wanted, i,
                   load_bits(spec->dtype, x, first + position * lines.inner));
    }
}

static void search(const struct spec *spec, const void *x, const void *queries, vkm_dtype type,
                   void *wanted) {
    struct shape result = spec_result_shape(spec);
    uint64_t length = spec_lines(spec).length;
    vkm_dtype working = spec_working_type(spec);
    for (uint64_t i = 0; i < shape_count(&result); i++) {
        uint64_t first = spec->shape.ndim > 1 ? i / result.dims[result.ndim - 1] * length : 0;
        real query =
            load(spec->second.dtype, queries, broadcast_index(&spec->second.shape, &result, i));
        query = ordered_key(compared_value(spec, working, query));
        uint64_t low = 0, high = length;
        while (low < high) {
            uint64_t middle = (low + high) / 2;
            real key =
                ordered_key(compared_value(spec, working, load(spec->dtype, x, first + middle)));
            if (key < query || (spec->right && key == query))
                low = middle + 1;
            else
                high = middle;
        }
        store_bits(type, wanted, i, low);
    }
}

static bool check_within_row(struct run *run, const struct spec *spec, const void *out,
                             uint64_t count) {
    for (uint64_t i = 0; i < count; i++)
        if (load_bits(spec_result_type(spec), out, i) > spec_lines(spec).length)
            return fail(run, "out[%" PRIu64 "] is outside its row", i);
    return true;
}

bool reference_check_selection(struct run *run, const struct spec *spec, const void *x,
                               const void *second, const void *out) {
    struct shape shape = spec_result_shape(spec);
    uint64_t count = shape_count(&shape);
    if (spec->operation == MAP)
        return reference_check_map(run, spec, x, second, out);
    if (spec->flaw == UNSORTED)
        return check_within_row(run, spec, out, count);
    vkm_dtype result = spec_result_type(spec), type = spec_gives_index(spec) ? result : spec->dtype;
    void *wanted = allocate(count, vkm_dtype_size(type));
    if (spec->operation == GATHER)
        gather(spec, x, second, wanted);
    else if (spec->operation == SEARCHSORTED)
        search(spec, x, second, type, wanted);
    else
        count = choose(spec, x, second, type, wanted);
    bool passed = reference_check_moved(run, "out", type, result, out, wanted, count);
    free(wanted);
    return passed;
}
