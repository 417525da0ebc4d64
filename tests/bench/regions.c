#include "regions.h"

#include "chunks.h"
#include "elements.h"

struct upload {
    vkm_buffer *buffer;
    struct region region;
    element_maker *make;
    const void *context;
};

static bool upload_chunk(void *context, const struct chunk *chunk, struct error *error) {
    const struct upload *upload = context;
    unsigned size = dtype_size(upload->region.dtype);
    for (uint64_t i = 0; i < chunk->count; i++)
        element_set(chunk->scratch, size, i, upload->make(upload->context, chunk->start + i));
    uint64_t offset = upload->region.offset + chunk->start * size;
    return succeeded(vkm_buffer_write(upload->buffer, offset, chunk->scratch, chunk->count * size),
                     error);
}

bool region_fill(vkm_buffer *buffer, struct region region, element_maker *make, const void *context,
                 struct error *error) {
    struct upload upload = {buffer, region, make, context};
    return chunks_visit(region.count, upload_chunk, &upload, error);
}

bool region_read(vkm_buffer *buffer, struct region region, uint64_t start, uint64_t count,
                 unsigned char *to, struct error *error) {
    uint64_t size = dtype_size(region.dtype);
    return count * size == 0 ||
           succeeded(vkm_buffer_read(buffer, region.offset + start * size, to, count * size),
                     error);
}
