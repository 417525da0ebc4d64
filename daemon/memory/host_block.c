#include "daemon/memory/host_block.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "daemon/base/host_memory.h"
#include "daemon/base/limits.h"
#include "proto/bounds.h"

/* A mapping that is too large for one import goes in parts of this size. */
#define PART_BYTES (UINT64_C(1) << 30)
/* Other programs go on taking memory while a block is filled, so it is checked this often. */
#define COMMIT_BYTES (UINT64_C(256) << 20)

struct imported {
    struct gpu_block base;
    uint64_t owned_bytes; /* the size of the mapping if that ends with the block, or else 0 */
    uint64_t count;
    struct gpu_block *parts[];
};

/* On a CPU, a device address is the host's, so parts that are imported one by one stay adjacent. */
uint64_t host_block_largest(const struct gpu *gpu, bool imports) {
    const struct gpu_info *info = gpu_info(gpu);
    bool joins_parts = imports && info->traits.device_class == GPU_CLASS_CPU;
    return joins_parts ? PROTO_MAX_SPAN_BYTES : info->largest_host_block;
}

void host_block_destroy(struct gpu *gpu, struct gpu_block *block) {
    if (!block || !block->parts) {
        gpu_block_destroy(gpu, block);
        return;
    }
    struct imported *imported = (struct imported *)block;
    while (imported->count)
        gpu_block_destroy(gpu, imported->parts[--imported->count]);
    if (imported->owned_bytes)
        munmap(block->bytes, imported->owned_bytes);
    free(imported);
}

static bool import_parts(struct gpu *gpu, struct imported *imported, uint64_t size,
                         struct error *error) {
    struct gpu_block *whole = &imported->base;
    for (uint64_t start = 0; start < size; start += whole->part_size) {
        struct gpu_block *part =
            gpu_block_import(gpu, whole->bytes + start, MIN(whole->part_size, size - start), error);
        if (!part)
            return false;
        imported->parts[imported->count++] = part;
        whole->address = imported->parts[0]->address;
        if (part->address != whole->address + start)
            return FAIL(error, VKM_NO_MEMORY,
                        "the device cannot use %" PRIu64
                        " bytes in one piece: its limit is %" PRIu64,
                        size, gpu_info(gpu)->largest_host_block);
    }
    return true;
}

struct gpu_block *host_block_import(struct gpu *gpu, void *bytes, uint64_t size,
                                    struct error *error) {
    uint64_t largest = gpu_info(gpu)->largest_host_block;
    uint64_t part_size = size <= largest ? size : MIN(largest, PART_BYTES);
    struct imported *imported =
        calloc(1, sizeof *imported + howmany(size, part_size) * sizeof(struct gpu_block *));
    if (!imported)
        return FAIL_NULL(error, VKM_NO_MEMORY, "no host memory for a block");
    imported->base =
        (struct gpu_block){.bytes = bytes, .parts = imported->parts, .part_size = part_size};
    if (import_parts(gpu, imported, size, error))
        return &imported->base;
    host_block_destroy(gpu, &imported->base);
    return NULL;
}

static bool is_available(uint64_t size, struct error *error) {
    uint64_t available = host_memory_available("");
    return size <= available || FAIL(error, VKM_NO_MEMORY,
                                     "the host has %" PRIu64 " bytes available, of the %" PRIu64
                                     " that are still needed; free some, or split the arrays",
                                     available, size);
}

/* commit() makes the host supply the pages now, so that the next check sees them as taken. */
static bool commit(char *bytes, uint64_t size, uint64_t headroom, struct error *error) {
    uint64_t page = (uint64_t)sysconf(_SC_PAGESIZE);
    for (uint64_t done = 0; done < size; done += page) {
        if (done && done % COMMIT_BYTES == 0 && !is_available(size - done + headroom, error))
            return false;
        bytes[done] = 0;
    }
    return true;
}

static struct gpu_block *create_imported(struct gpu *gpu, uint64_t size, uint64_t headroom,
                                         struct error *error) {
    char *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (bytes == MAP_FAILED) {
        error_set(error, VKM_NO_MEMORY, "cannot map host memory: %m");
        limits_blame_memory(error);
        return NULL;
    }
    /* Huge pages are quicker to get and to pin. A fork must not move pages that the device uses. */
    madvise(bytes, size, MADV_HUGEPAGE);
    madvise(bytes, size, MADV_DONTFORK);
    struct gpu_block *block =
        commit(bytes, size, headroom, error) ? host_block_import(gpu, bytes, size, error) : NULL;
    if (block)
        ((struct imported *)block)->owned_bytes = size;
    else
        munmap(bytes, size);
    return block;
}

struct gpu_block *host_block_create(struct gpu *gpu, bool imports, uint64_t size, uint64_t headroom,
                                    struct error *error) {
    size = roundup(size, (uint64_t)sysconf(_SC_PAGESIZE));
    if (!is_available(size + headroom, error))
        return NULL;
    struct gpu_block *block = imports ? create_imported(gpu, size, headroom, error) : NULL;
    /* A driver that refuses the import may still allocate the memory itself. */
    if (block || (imports &&
                  (size > host_block_largest(gpu, false) || !is_available(size + headroom, error))))
        return block;
    /* A GPU's driver takes the pages at once, but a CPU's leaves that to their first use. */
    block = gpu_block_create(gpu, GPU_MEMORY_HOST, size, error);
    if (!block || gpu_info(gpu)->traits.device_class != GPU_CLASS_CPU ||
        commit(block->bytes, size, headroom, error))
        return block;
    gpu_block_destroy(gpu, block);
    return NULL;
}
