#include "client/lib/encoding/signature.h"

#include <string.h>
#include <sys/param.h>

#include "proto/dtype.h"

/* The longest name or text that a signature takes, with its NUL. */
#define MAX_TEXT_BYTES 48
/* One argument takes less than this: its name, its tensor, and a relation to every other tensor. */
#define MAX_ARG_BYTES (MAX_TEXT_BYTES + sizeof(vkm_tensor) + (size_t)2 * SIGNATURE_MAX_TENSORS)

_Static_assert(SIGNATURE_MAX_TENSORS < UINT8_MAX, "a byte names any tensor, or none");

struct writer {
    struct signature *signature;
    const vkm_client *client;
    bool has_staging;
};

/* The functions that write return the end of what they wrote, or NULL if there is no signature. */

static inline char *write_word(char *at, uint64_t word) {
    memcpy(at, &word, sizeof word);
    return at + sizeof word;
}

static inline char *write_text(char *at, const char *text) {
    for (size_t i = 0; text && i < MAX_TEXT_BYTES; i++) {
        if ((at[i] = text[i]) == '\0')
            return at + i + 1;
    }
    return NULL;
}

/* latest_place() gives 1 plus the index of the latest tensor at that address, or 0 if none is. */
static inline uint64_t latest_place(const struct signature *signature, const void *tensor) {
    uint32_t place = signature->tensor_count;
    while (place && signature->tensors[place - 1].tensor != tensor)
        place--;
    return place;
}

/* A dense tensor's size may overflow here, but then no job with its shape has passed the checks. */
static inline bool locate(const struct writer *writer, struct signed_tensor *own) {
    const vkm_tensor *tensor = own->tensor;
    struct layout layout;
    struct error unused;
    if (tensor->flags & VKM_TENSOR_STRIDED || tensor->pack_lanes) {
        if (!tensor_read_layout(tensor, &layout, &unused))
            return false;
    } else {
        layout.elements = 1;
        for (uint32_t axis = 0; axis < tensor->ndim; axis++)
            layout.elements *= tensor->shape[axis];
        layout.span = layout.elements * dtype_size(tensor->dtype);
    }
    if (!(tensor->buffer || writer->has_staging) ||
        !tensor_check_memory(tensor, &layout, writer->client, &unused))
        return false;
    own->handle = tensor->buffer ? tensor->buffer->handle : 0;
    own->start = tensor->buffer ? tensor->offset : (uintptr_t)tensor->data;
    own->span = layout.span;
    return true;
}

/* How two inputs lie to each other never matters. */
static inline char *write_relations(char *at, const struct signature *signature,
                                    const struct signed_tensor *own) {
    for (const struct signed_tensor *other = signature->tensors; other != own; other++) {
        if (!other->has_memory || other->handle != own->handle ||
            !(own->is_output || other->is_output))
            continue;
        const bool overlaps =
            MAX(own->start, other->start) < MIN(own->start + own->span, other->start + other->span);
        if (overlaps || own->start == other->start) {
            *at++ = (char)(1 + (other - signature->tensors));
            *at++ = (char)(overlaps + 2 * (own->start == other->start));
        }
    }
    *at = 0;
    return at + 1;
}

static inline char *write_tensor(char *at, const struct writer *writer, const vkm_tensor *tensor,
                                 bool is_output) {
    struct signature *signature = writer->signature;
    if (!tensor || signature->tensor_count == SIGNATURE_MAX_TENSORS ||
        tensor->reserved[0] | tensor->reserved[1] | tensor->reserved[2] | tensor->reserved[3])
        return NULL;
    const bool is_view = tensor->flags & VKM_TENSOR_VIEW;
    const bool has_memory = !is_view && !(tensor->flags & VKM_TENSOR_INTERMEDIATE);
    const uint32_t ndim = has_memory || is_view ? tensor->ndim : 0;
    if (ndim > VKM_MAX_DIMS)
        return NULL;
    at = write_word(at, (uint64_t)tensor->dtype << 32 | tensor->flags);
    at = write_word(at, (uint64_t)tensor->pack_lanes << 48 |
                            (uint64_t)(uint16_t)tensor->pack_axis << 32 |
                            (is_view ? latest_place(signature, tensor->data) << 24 : 0) |
                            latest_place(signature, tensor) << 16 | ndim << 2 |
                            (tensor->data != NULL) << 1 | (tensor->buffer != NULL));
    if (!has_memory)
        at = write_word(at, tensor->offset);
    for (uint32_t axis = 0; axis < ndim; axis++)
        at = write_word(write_word(at, tensor->shape[axis]), tensor->strides[axis]);
    struct signed_tensor *own = &signature->tensors[signature->tensor_count++];
    own->tensor = tensor;
    own->has_memory = has_memory;
    own->is_output = is_output;
    if (!has_memory)
        return at;
    return locate(writer, own) ? write_relations(at, signature, own) : NULL;
}

static inline bool has_space(const struct signature *signature, const char *at) {
    return at && at <= signature->bytes + SIGNATURE_MAX_BYTES - MAX_ARG_BYTES;
}

static char *write_arg(char *at, const struct writer *writer, const vkm_arg *arg) {
    if (!has_space(writer->signature, at) || arg->kind > VKM_ARG_OUTPUT)
        return NULL;
    *at = (char)arg->kind;
    at = write_text(at + 1, arg->name);
    if (!at)
        return NULL;
    if (arg->kind == VKM_ARG_INPUT || arg->kind == VKM_ARG_OUTPUT)
        return write_tensor(at, writer, arg->value.input, arg->kind == VKM_ARG_OUTPUT);
    return arg->kind == VKM_ARG_TEXT ? write_text(at, arg->value.text)
                                     : write_word(at, arg->value.u);
}

/* A step's outputs come last, as they do among the operands. */
static char *write_step(char *at, const struct writer *writer, const vkm_step *step) {
    at = has_space(writer->signature, at) ? write_text(at, step->operation) : NULL;
    FOR_EACH_ARG(arg, step->args) {
        if (at && arg->kind != VKM_ARG_OUTPUT)
            at = write_arg(at, writer, arg);
    }
    FOR_EACH_ARG(arg, step->args) {
        if (at && arg->kind == VKM_ARG_OUTPUT)
            at = write_arg(at, writer, arg);
    }
    if (!at)
        return NULL;
    *at = VKM_ARG_END;
    return at + 1;
}

bool signature_write(struct signature *signature, const vkm_client *client, bool has_staging,
                     const vkm_step *steps, size_t count) {
    const struct writer writer = {signature, client, has_staging};
    char *at = steps && count <= PROTO_MAX_STEPS ? signature->bytes : NULL;
    signature->tensor_count = 0;
    for (size_t i = 0; at && i < count; i++)
        at = write_step(at, &writer, &steps[i]);
    signature->size = at ? (uint32_t)(at - signature->bytes) : 0;
    return signature->size != 0;
}
