/* A running sum on the GPU. Prints "1 3 6 10". */
#include <stdio.h>
#include <vkmill.h>

int main(void) {
    uint32_t values[] = {1, 2, 3, 4};
    vkm_tensor x = vkm_vector(VKM_U32, values, 4);
    vkm_client *client;
    int failed = vkm_connect(NULL, &client) || vkm_scan(client, &x, &x, NULL);
    if (failed)
        fprintf(stderr, "%s\n", vkm_last_error());
    else
        printf("%u %u %u %u\n", values[0], values[1], values[2], values[3]);
    vkm_close(client);
    return failed;
}
