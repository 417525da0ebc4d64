/* Turns counts into offsets in memory that the GPU uses in place, so the library copies nothing.
 * Prints "the last list starts at 2499996". */
#include <inttypes.h>
#include <stdio.h>
#include <vkmill.h>

enum { LISTS = 1000000 };

static vkm_status lay_out_lists(vkm_client *client) {
    vkm_tensor x = {.dtype = VKM_U32, .ndim = 1, .shape = {LISTS}};
    vkm_status status = vkm_buffer_alloc_shared(client, LISTS * sizeof(uint32_t), &x.buffer);
    if (status != VKM_OK)
        return status;
    uint32_t *values = vkm_buffer_data(x.buffer);
    for (uint32_t i = 0; i < LISTS; i++)
        values[i] = 1 + i % 4;

    status = vkm_scan(client, &x, &x, VKM_ARGS(vkm_bool("exclusive", 1)));
    if (status == VKM_OK)
        printf("the last list starts at %" PRIu32 "\n", values[LISTS - 1]);
    vkm_buffer_free(x.buffer);
    return status;
}

int main(void) {
    vkm_client *client;
    int failed = vkm_connect(NULL, &client) || lay_out_lists(client);
    if (failed)
        fprintf(stderr, "%s\n", vkm_last_error());
    vkm_close(client);
    return failed;
}
