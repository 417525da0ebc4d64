#include "spec.h"

#include <string.h>

#include "spec_selection.h"

real values_at(const struct values *values, uint64_t index, uint64_t count) {
    return values->items[count - index < values->count ? values->count - (count - index) : 0];
}

uint64_t line_start(struct lines lines, uint64_t line) {
    return line / lines.inner * lines.length * lines.inner + line % lines.inner;
}

uint64_t shape_count(const struct shape *shape) {
    uint64_t count = 1;
    for (uint32_t d = 0; d < shape->ndim; d++)
        count *= shape->dims[d];
    return count;
}

bool same_shape(const struct shape *a, const struct shape *b) {
    return a->ndim == b->ndim && memcmp(a->dims, b->dims, a->ndim * sizeof a->dims[0]) == 0;
}

uint64_t broadcast_index(const struct shape *own, const struct shape *whole, uint64_t index) {
    uint64_t at = 0, stride = 1;
    for (uint32_t back = 1; back <= own->ndim; back++) {
        uint64_t length = whole->dims[whole->ndim - back], kept = own->dims[own->ndim - back];
        at += (kept == 1 ? 0 : index % length) * stride;
        index /= length;
        stride *= kept;
    }
    return at;
}

vkm_tensor shape_tensor(const struct shape *shape, vkm_dtype type) {
    vkm_tensor tensor = {.dtype = type, .ndim = shape->ndim};
    memcpy(tensor.shape, shape->dims, shape->ndim * sizeof shape->dims[0]);
    return tensor;
}

bool spec_gives_index(const struct spec *spec) {
    return spec->fold == ARGMIN || spec->fold == ARGMAX || spec->indices ||
           spec->operation == RUNS || spec->operation == SEARCHSORTED;
}

bool spec_gives_float(const struct spec *spec) {
    return spec->operation == SOFTMAX || spec->fold == MEAN || spec->fold == LOGSUMEXP;
}

bool spec_selects(const struct spec *spec) {
    return spec->fold == MIN || spec->fold == MAX;
}

bool spec_sorts(const struct spec *spec) {
    return spec->operation == SORT || spec->operation == TOPK;
}

bool spec_takes_keys(const struct spec *spec) {
    return spec_sorts(spec) || spec->operation == HISTOGRAM;
}

bool spec_is_selection(const struct spec *spec) {
    return spec->operation >= GATHER;
}

bool spec_finds_length(const struct spec *spec) {
    return spec->operation == COMPACT || spec->operation == RUNS;
}

bool spec_has_scalar(const struct spec *spec) {
    return spec->operation == MAP && spec->map != EXP && !spec->second.dtype;
}

enum output spec_main_output(const struct spec *spec) {
    return spec->indices ? INDICES : OUT;
}

vkm_dtype spec_result_type(const struct spec *spec) {
    if (spec->out_dtype)
        return spec->out_dtype;
    if (spec_gives_index(spec) || spec->operation == HISTOGRAM)
        return VKM_I64;
    if (spec->operation == MAP)
        return spec->map >= LT ? VKM_U8 : map_natural_type(spec);
    if (is_float(spec->dtype) || spec->operation == COPY || spec_is_selection(spec) ||
        spec_sorts(spec) || spec_selects(spec))
        return spec->dtype;
    if (spec_gives_float(spec))
        return VKM_F64;
    if (vkm_dtype_size(spec->dtype) < 4)
        return is_signed(spec->dtype) ? VKM_I64 : VKM_U64;
    return spec->dtype;
}

vkm_dtype spec_output_type(const struct spec *spec, enum output output) {
    if (output == MOVED_VALUES)
        return spec->values_dtype;
    if (output == INDICES ? !spec->indices : spec->without_keys)
        return VKM_NO_DTYPE;
    return output == spec_main_output(spec) ? spec_result_type(spec) : spec->dtype;
}

const char *spec_output_name(const struct spec *spec, enum output output) {
    static const char *const names[] = {"keys", "indices", "values"};
    return spec_sorts(spec) ? names[output] : "out";
}

struct place spec_output_place(const struct spec *spec, enum output output) {
    return output == OUT ? spec->out : output == INDICES ? spec->indices_out : spec->values_out;
}

bool spec_counts_fit(const struct spec *spec) {
    vkm_dtype type = spec_result_type(spec);
    bool counts = spec_gives_index(spec) || spec->operation == HISTOGRAM;
    if (spec->operation == REDUCE && spec->segments.dtype && counts && !is_signed(type))
        return false;
    return !counts || (!is_float(type) && vkm_dtype_size(type) >= 4);
}

static enum output output_on_x(const struct spec *spec) {
    return spec->without_keys || spec->keys_apart ? INDICES : OUT;
}

bool spec_fits_in_place(const struct spec *spec) {
    vkm_dtype type = spec_output_type(spec, output_on_x(spec));
    struct shape result = spec_result_shape(spec);
    if (spec_is_selection(spec) && !same_shape(&result, &spec->shape))
        return false;
    return spec->operation != REDUCE && vkm_dtype_size(type) == vkm_dtype_size(spec->dtype);
}

bool spec_overwrites(const struct spec *spec, enum output output) {
    if (output == MOVED_VALUES)
        return spec->values_in_place;
    return spec->in_place && output == output_on_x(spec);
}

vkm_dtype spec_working_type(const struct spec *spec) {
    if (spec_is_selection(spec))
        return selection_working_type(spec);
    vkm_dtype input = spec->dtype;
    vkm_dtype result =
        spec_gives_index(spec) || spec_takes_keys(spec) ? input : spec_result_type(spec);
    if (is_float(input) && !is_float(result))
        return result;
    if (is_float(input))
        return vkm_dtype_size(input) == 8 || vkm_dtype_size(result) == 8 ? VKM_F64 : VKM_F32;
    if (is_float(result))
        return VKM_F64;
    if ((spec->fold == MIN || spec->fold == MAX) && is_signed(input) && !is_signed(result))
        return input;
    return vkm_dtype_size(result) > vkm_dtype_size(input) ? result : input;
}

static bool is_folded(const struct spec *spec, int d) {
    int ndim = (int)spec->shape.ndim;
    if (spec->has_axis)
        return d == spec->axis || d == spec->axis + ndim;
    bool takes_last = spec->operation == SCAN || spec->operation == SOFTMAX || spec_sorts(spec) ||
                      spec->operation == GATHER || spec->operation == SEARCHSORTED;
    return !takes_last || d == ndim - 1;
}

uint64_t spec_bins(const struct spec *spec) {
    return spec->bins ? spec->bins : UINT64_C(1) << (spec->bits.high - spec->bits.low);
}

struct shape spec_result_shape(const struct spec *spec) {
    if (spec_is_selection(spec))
        return selection_result_shape(spec);
    if (spec->operation == REDUCE && spec->segments.dtype)
        return SHAPE(spec->segments.shape.dims[0] - 1);
    if (spec->operation == HISTOGRAM && spec->tile) {
        uint64_t count = shape_count(&spec->shape);
        return SHAPE(count / spec->tile + (count % spec->tile != 0), spec_bins(spec));
    }
    if (spec->operation == HISTOGRAM)
        return SHAPE(spec_bins(spec));
    struct shape result = {0};
    for (int d = 0; d < (int)spec->shape.ndim; d++) {
        if (spec->operation == TOPK && is_folded(spec, d))
            result.dims[result.ndim++] = spec->k;
        else if (spec->operation != REDUCE || !is_folded(spec, d))
            result.dims[result.ndim++] = spec->shape.dims[d];
        else if (spec->keepdims)
            result.dims[result.ndim++] = 1;
    }
    return result;
}

struct lines spec_lines(const struct spec *spec) {
    struct lines lines = {1, 1, 1};
    uint64_t *unfolded = &lines.outer;
    for (int d = 0; d < (int)spec->shape.ndim; d++) {
        if (is_folded(spec, d)) {
            lines.length *= spec->shape.dims[d];
            unfolded = &lines.inner;
        } else {
            *unfolded *= spec->shape.dims[d];
        }
    }
    return lines;
}

bool spec_is_refused(const struct spec *spec) {
    if (spec->operation == HISTOGRAM)
        return spec->stray != 0;
    if (spec->flaw || spec->segments.dtype)
        return spec->flaw != SOUND && spec->flaw != UNSORTED;
    return spec->operation == REDUCE && spec_lines(spec).length == 0 &&
           (spec_selects(spec) || spec_gives_index(spec));
}
