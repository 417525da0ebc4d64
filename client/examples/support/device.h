/* The examples' connection and shared buffers. Each function ends the program if it fails. */
#ifndef EXAMPLES_SUPPORT_DEVICE_H
#define EXAMPLES_SUPPORT_DEVICE_H

#include <vkmill.h>

void check(vkm_status status);

/* Connects to the default address. */
vkm_client *connect_to_daemon(void);

/* The same dense tensor in a new shared buffer, which lasts until the client closes.
 * It holds a copy of the elements, unless `data` is NULL. */
vkm_tensor share(vkm_client *client, vkm_tensor tensor);

#endif
