#include "tests/bench/cases/periodic.h"

/* Each upload is made from here. */
static unsigned char block[PERIOD * sizeof(uint64_t)];

/* Returns the bits of a level, apart from its sign. They are few enough that the peak is exact. */
static int level_bits(vkm_dtype dtype) {
    if (is_float(dtype))
        return fraction_bits(dtype == VKM_F64 ? VKM_F32 : dtype);
    return (int)type_bits(dtype) - 2;
}

int64_t periodic_level(vkm_dtype dtype, uint64_t index) {
    uint64_t bits = scramble(index % PERIOD);
    int64_t level = (int64_t)(bits >> (64 - level_bits(dtype)));
    return (bits & 1) && is_signed(dtype) ? -level : level;
}

double periodic_unit(vkm_dtype dtype) {
    return is_float(dtype) ? 4.0 / (double)(1 << level_bits(dtype)) : 1;
}

uint64_t periodic_bits(vkm_dtype dtype, int64_t level) {
    if (is_float(dtype))
        return encode(dtype, (double)level * periodic_unit(dtype));
    return (uint64_t)level & low_bits(type_bits(dtype));
}

int64_t periodic_peak_level(vkm_dtype dtype) {
    return INT64_C(1) << level_bits(dtype);
}

uint64_t periodic_peak_index(const struct bench_case *c) {
    return case_count(c) - 1 - case_count(c) / 37;
}

vkm_status periodic_set_peak(vkm_buffer *input, const struct bench_case *c, bool present) {
    unsigned size = type_size(c->dtype);
    uint64_t index = c->offset / size + periodic_peak_index(c);
    uint64_t bits = periodic_bits(c->dtype, present ? periodic_peak_level(c->dtype)
                                                    : periodic_level(c->dtype, index));
    return vkm_buffer_write(input, index * size, &bits, size);
}

/* Uploads `filled` elements of the block, then doubles them on the device up to `total`. */
static vkm_status repeat_block(vkm_client *client, vkm_buffer *buffer, vkm_dtype dtype,
                               uint64_t filled, uint64_t total) {
    vkm_status status = vkm_buffer_write(buffer, 0, block, filled * type_size(dtype));
    for (; status == VKM_OK && filled < total; filled *= 2) {
        vkm_tensor from = vkm_vector(dtype, NULL, smaller(filled, total - filled));
        from.buffer = buffer;
        vkm_tensor to = from;
        to.offset = filled * type_size(dtype);
        status = vkm_copy(client, &from, &to, NULL);
    }
    return status;
}

vkm_status periodic_fill(vkm_client *client, vkm_buffer *input, vkm_dtype dtype) {
    uint64_t total = vkm_buffer_size(input) / type_size(dtype), filled = smaller(PERIOD, total);
    for (uint64_t i = 0; i < filled; i++)
        store_bits(dtype, block, i, periodic_bits(dtype, periodic_level(dtype, i)));
    return repeat_block(client, input, dtype, filled, total);
}

vkm_status poison_output(vkm_client *client, vkm_buffer *output, uint64_t size) {
    uint64_t words = (size + 3) / 4, filled = smaller(1 << 16, words);
    memset(block, 0xff, filled * 4);
    return repeat_block(client, output, VKM_U32, filled, words);
}
