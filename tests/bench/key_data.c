#include "key_data.h"

#include "chunks.h"
#include "elements.h"

struct upload {
    vkm_buffer *input;
    struct region region;
    const struct key_source *source; /* NULL for the values */
};

static bool upload_chunk(void *context, const struct chunk *chunk, struct error *error) {
    const struct upload *upload = context;
    unsigned size = dtype_size(upload->region.dtype);
    for (uint64_t i = 0; i < chunk->count; i++) {
        uint64_t index = chunk->start + i;
        element_set(chunk->scratch, size, i,
                    upload->source ? key_at(upload->source, index) : index);
    }
    uint64_t offset = upload->region.offset + chunk->start * size;
    return succeeded(vkm_buffer_write(upload->input, offset, chunk->scratch, chunk->count * size),
                     error);
}

bool key_data_fill(const struct bench_case *c, vkm_buffer *input, struct error *error) {
    struct regions regions = case_regions(c);
    struct key_source source = case_key_source(c);
    struct upload keys = {input, regions.x, &source}, values = {input, regions.values, NULL};
    return chunks_visit(regions.x.count, upload_chunk, &keys, error) &&
           chunks_visit(regions.values.count, upload_chunk, &values, error);
}
