#include "data.h"

#include <math.h>
#include <string.h>

#include "elements.h"

/* The host's side of an upload. */
static unsigned char block[PERIOD * sizeof(uint64_t)];

/* The bits of a level, apart from its sign: few enough that the peak fits the type exactly. */
static int level_bits(vkm_dtype dtype) {
    if (dtype_is_float(dtype))
        return dtype == VKM_BF16 ? 7 : dtype == VKM_F16 ? 10 : 23;
    return (int)dtype_size(dtype) * 8 - 2;
}

int64_t data_level(vkm_dtype dtype, uint64_t index) {
    uint64_t bits = scramble(index % PERIOD);
    int64_t level = (int64_t)(bits >> (64 - level_bits(dtype)));
    return (bits & 1) && !dtype_is_unsigned_integer(dtype) ? -level : level;
}

double data_unit(vkm_dtype dtype) {
    return dtype_is_float(dtype) ? 4.0 / (double)(1 << level_bits(dtype)) : 1;
}

static void encode(vkm_dtype dtype, int64_t level, void *element) {
    double value = (double)level * data_unit(dtype);
    if (dtype == VKM_F16)
        memcpy(element, &(uint16_t){half_from_double(value)}, 2);
    else if (dtype == VKM_BF16)
        memcpy(element, &(uint16_t){bfloat_from_double(value)}, 2);
    else if (dtype == VKM_F32)
        memcpy(element, &(float){(float)value}, 4);
    else if (dtype == VKM_F64)
        memcpy(element, &value, 8);
    else
        memcpy(element, &level, dtype_size(dtype));
}

int64_t data_peak_level(vkm_dtype dtype) {
    return INT64_C(1) << level_bits(dtype);
}

uint64_t data_peak_index(const struct bench_case *c) {
    return case_count(c) - 1 - case_count(c) / 37;
}

vkm_status data_set_peak(vkm_buffer *input, const struct bench_case *c, bool present) {
    unsigned size = dtype_size(c->dtype);
    uint64_t index = c->offset / size + data_peak_index(c);
    encode(c->dtype, present ? data_peak_level(c->dtype) : data_level(c->dtype, index), block);
    return vkm_buffer_write(input, index * size, block, size);
}

/* Uploads `filled` elements of the block, then doubles them on the device up to `total`. */
static vkm_status repeat_block(vkm_client *client, vkm_buffer *buffer, vkm_dtype dtype,
                               uint64_t filled, uint64_t total) {
    vkm_status status = vkm_buffer_write(buffer, 0, block, filled * dtype_size(dtype));
    for (; status == VKM_OK && filled < total; filled *= 2) {
        vkm_tensor from = vkm_vector(dtype, NULL, smaller(filled, total - filled));
        from.buffer = buffer;
        vkm_tensor to = from;
        to.offset = filled * dtype_size(dtype);
        status = vkm_copy(client, &from, &to, NULL);
    }
    return status;
}

vkm_status data_fill(vkm_client *client, vkm_buffer *input, vkm_dtype dtype) {
    unsigned size = dtype_size(dtype);
    uint64_t total = vkm_buffer_size(input) / size, filled = smaller(PERIOD, total);
    for (uint64_t i = 0; i < filled; i++)
        encode(dtype, data_level(dtype, i), block + i * size);
    return repeat_block(client, input, dtype, filled, total);
}

vkm_status data_poison(vkm_client *client, vkm_buffer *output, uint64_t size) {
    uint64_t words = (size + 3) / 4, filled = smaller(1 << 16, words);
    memset(block, 0xff, filled * 4);
    return repeat_block(client, output, VKM_U32, filled, words);
}
