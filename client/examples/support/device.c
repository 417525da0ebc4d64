#include "client/examples/support/device.h"

#include <string.h>

#include "client/examples/support/files.h"
#include "client/examples/support/stopwatch.h"

void check(vkm_status status) {
    if (status != VKM_OK)
        fail("%s", vkm_last_error());
}

vkm_client *connect_to_daemon(void) {
    vkm_client *client;
    stopwatch_lap("read"); /* Checking what was read is part of reading it. */
    check(vkm_connect(NULL, &client));
    return client;
}

vkm_tensor share(vkm_client *client, vkm_tensor tensor) {
    size_t bytes = element_count(&tensor) * vkm_dtype_size(tensor.dtype);
    const void *elements = tensor.data;
    tensor.data = NULL;
    check(vkm_buffer_alloc_shared(client, bytes ? bytes : 1, &tensor.buffer));
    if (elements)
        memcpy(vkm_buffer_data(tensor.buffer), elements, bytes);
    return tensor;
}
