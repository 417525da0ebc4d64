/* How a binding notices a frozen daemon, and takes a shared buffer out of its reach. These
 * functions are not part of the shared library's interface. */
#ifndef LIB_FROZEN_H
#define LIB_FROZEN_H

#include <stdbool.h>
#include <vkmill.h>

/* frozen_daemon() is true if the daemon takes over `timeout_ms` for a request that waits behind no
 * job. A daemon that has gone is not frozen. */
bool frozen_daemon(vkm_client *client, int timeout_ms);
/* frozen_alloc_detachable() makes a shared buffer that frozen_detach() can take. */
vkm_status frozen_alloc_detachable(vkm_client *client, uint64_t size, vkm_buffer **buffer);
/* frozen_detach() turns the buffer into private memory with the same address and bytes. No job may
 * name the buffer afterwards. It fails for lack of memory. */
bool frozen_detach(vkm_buffer *buffer);

#endif
