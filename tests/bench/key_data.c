#include "key_data.h"

#include "regions.h"

static uint64_t make_key(const void *source, uint64_t index) {
    return key_at(source, index);
}

static uint64_t make_value(const void *source, uint64_t index) {
    (void)source;
    return index;
}

bool key_data_fill(const struct bench_case *c, vkm_buffer *input, struct error *error) {
    struct regions regions = case_regions(c);
    struct key_source source = case_key_source(c);
    return region_fill(input, regions.x, make_key, &source, error) &&
           region_fill(input, regions.values, make_value, NULL, error);
}
