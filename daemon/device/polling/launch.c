#include "daemon/device/polling/launch.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "daemon/base/limits.h"

/* The window holds the launch_args, the keys, and then the mailboxes. */
#define FIRST_MAILBOX roundup(LAUNCH_KEYS + sizeof(struct checksum_keys), GPU_ALIGNMENT)

static size_t outbox_mapping_size(void) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    return roundup((size_t)LAUNCH_WORKGROUPS * OUTBOX_BYTES, page);
}

/* The outboxes are imported, as that is the host memory in which a running kernel's writes were
 * measured to arrive. */
static bool create_outboxes(struct launch *launch, struct error *error) {
    if (!gpu_info(launch->gpu)->imports)
        return FAIL(error, VKM_UNSUPPORTED, "the driver cannot use host memory in place");
    void *bytes = mmap(NULL, outbox_mapping_size(), PROT_READ | PROT_WRITE,
                       MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (bytes == MAP_FAILED) {
        error_set(error, VKM_NO_MEMORY, "no host memory for its results");
        limits_blame_memory(error);
        return false;
    }
    launch->outbox_mapping = bytes;
    launch->outboxes = gpu_block_import(launch->gpu, bytes, outbox_mapping_size(), error);
    return launch->outboxes != NULL;
}

bool launch_init(struct launch *launch, struct gpu *gpu, uint32_t queue_index,
                 const struct checksum_keys *keys, struct error *error) {
    const uint64_t size = FIRST_MAILBOX + (uint64_t)LAUNCH_WORKGROUPS * MAILBOX_BYTES;
    launch->gpu = gpu;
    if (!(launch->queue = gpu_side_queue_create(gpu, queue_index, error)) ||
        !(launch->window = gpu_block_create(gpu, GPU_MEMORY_WINDOW, size, error)) ||
        !create_outboxes(launch, error))
        return false;
    memcpy(launch->window->bytes + LAUNCH_KEYS, keys, sizeof *keys);
    for (size_t i = 0; i < LAUNCH_WORKGROUPS; i++) {
        struct mailbox *mailbox = &launch->mailboxes[i];
        mailbox->keys = keys;
        mailbox->launch = launch;
        mailbox->bytes = launch->window->bytes + FIRST_MAILBOX + i * MAILBOX_BYTES;
        mailbox->address = launch->window->address + FIRST_MAILBOX + i * MAILBOX_BYTES;
        mailbox->outbox = launch->outboxes->bytes + i * OUTBOX_BYTES;
    }
    return true;
}

void launch_finish(struct launch *launch) {
    gpu_side_queue_destroy(launch->queue);
    gpu_block_destroy(launch->gpu, launch->window);
    gpu_block_destroy(launch->gpu, launch->outboxes);
    if (launch->outbox_mapping)
        munmap(launch->outbox_mapping, outbox_mapping_size());
}

/* add_kernel() gives the kernel the next `count` mailboxes, and returns its dispatch. */
static struct gpu_side_dispatch add_kernel(struct launch *launch, struct polled_kernel *kernel,
                                           uint32_t count, uint32_t number) {
    struct gpu_command command;
    kernel_entry_begin_use(kernel->polled, 0, &command);
    kernel->launches++;
    const struct polling_addresses addresses = {
        launch->window->address, launch->mailboxes[launch->count].address,
        launch->outboxes->address + (uint64_t)launch->count * OUTBOX_BYTES};
    for (uint32_t end = launch->count + count; launch->count < end; launch->count++) {
        mailbox_reset(&launch->mailboxes[launch->count], number);
        launch->mailboxes[launch->count].kernel = kernel;
    }
    return (struct gpu_side_dispatch){command.pipeline, count, addresses};
}

bool launch_start(struct launch *launch, struct demand *demand, const uint32_t *workgroups,
                  const struct launch_args *args, uint64_t now, struct error *error) {
    struct gpu_side_dispatch dispatches[DEMAND_KERNELS];
    uint32_t count = 0;
    launch->count = launch->left = 0;
    for (uint32_t i = 0; i < DEMAND_KERNELS; i++) {
        if (workgroups[i])
            dispatches[count++] =
                add_kernel(launch, &demand->kernels[i], workgroups[i], args->number);
        launch->first[i + 1] = (uint8_t)launch->count;
    }
    launch->awaited = launch->count;
    launch->started_at = now;
    launch->heartbeat = args->heartbeat;
    launch->state = LAUNCH_OPEN;
    *(struct launch_args *)launch->window->bytes = *args;
    mailbox_flush();
    if (gpu_side_queue_submit(launch->queue, dispatches, count, error))
        return true;
    launch_release(launch);
    return false;
}

static void set_heartbeat(struct launch *launch, uint32_t heartbeat) {
    ((volatile struct launch_args *)launch->window->bytes)->heartbeat = heartbeat;
    launch->heartbeat = heartbeat;
    mailbox_flush();
}

void launch_dismiss(struct launch *launch) {
    if (launch->state != LAUNCH_OPEN && launch->state != LAUNCH_CLOSING)
        return;
    launch->state = LAUNCH_LEAVING;
    launch->dismissed_at = uv_hrtime();
    set_heartbeat(launch, 0);
}

bool launch_update(struct launch *launch, struct error *error) {
    bool ended = false;
    if (launch->state != LAUNCH_LEAVING)
        set_heartbeat(launch, launch->heartbeat + 1);
    else if (!gpu_side_queue_wait(launch->queue, 0, &ended, error))
        return false;
    launch->awaited = launch->left = 0;
    for (uint32_t i = 0; i < launch->count; i++) {
        mailbox_update_presence(&launch->mailboxes[i]);
        launch->awaited += launch->mailboxes[i].presence == WORKGROUP_AWAITED;
        launch->left += launch->mailboxes[i].presence == WORKGROUP_LEFT;
    }
    if (ended)
        launch_release(launch);
    return true;
}

void launch_release(struct launch *launch) {
    for (uint32_t i = 0; launch->state != LAUNCH_ENDED && i < DEMAND_KERNELS; i++) {
        if (launch->first[i] == launch->first[i + 1])
            continue;
        struct polled_kernel *kernel = launch->mailboxes[launch->first[i]].kernel;
        kernel_entry_end_use(kernel->polled, 0);
        kernel->launches--;
    }
    launch->state = LAUNCH_ENDED;
}
