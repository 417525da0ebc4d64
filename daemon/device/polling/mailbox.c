#include "daemon/device/polling/mailbox.h"

#include <string.h>
#include <sys/param.h>

/* The processor fetches the rest of a longer input by itself. */
#define MOST_FETCHED_BYTES 1024

_Static_assert(sizeof(struct dispatch_args) <= JOB_EXPRESSION, "the arguments fit their place");
_Static_assert(MAX_RESULT_BYTES <= MAX_JOB_BYTES && MAX_JOB_BYTES / VECTOR_BYTES <= UINT16_MAX,
               "every vector has a key of its own, and a size fits half a tag");

/* A mapping of device memory gathers writes in the processor, which an ordinary fence leaves there.
 */
void mailbox_flush(void) {
#ifdef __SSE2__
    __builtin_ia32_sfence();
#else
    atomic_thread_fence(memory_order_seq_cst);
#endif
}

void mailbox_reset(struct mailbox *mailbox, uint32_t launch_number) {
    memset(mailbox->bytes, 0, MAILBOX_JOB);
    mailbox->launch_number = launch_number;
    mailbox->sequence = mailbox->served = 0;
    mailbox->presence = WORKGROUP_AWAITED;
}

static uint32_t result_bytes(const struct parcel *parcel) {
    return roundup(parcel->output_size, CACHE_LINE);
}

static void append_arguments(const struct mailbox *mailbox, struct checksum *checksum) {
    const struct gpu_command *command = &mailbox->parcel.command;
    char *job = mailbox->bytes + MAILBOX_JOB;
    union {
        struct dispatch_args args;
        char bytes[JOB_EXPRESSION];
    } place;
    memset(place.bytes + sizeof place.args, 0, sizeof place - sizeof place.args);
    place.args = command_args(command, mailbox->address + MAILBOX_STATUS, mailbox->address);
    checksum_append(mailbox->keys, checksum, job, &place, sizeof place);
    if (command->expression) {
        struct expression_args expression = *command->expression;
        memcpy(expression.address, command->sources, sizeof expression.address);
        checksum_append(mailbox->keys, checksum, job, &expression, sizeof expression);
    }
}

void mailbox_post(const struct mailbox *mailbox) {
    const struct parcel *parcel = &mailbox->parcel;
    struct checksum checksum = {0};
    for (uint32_t i = 0; i < parcel->input_count; i++)
        lines_fetch(parcel->inputs[i].bytes, MIN(parcel->inputs[i].size, MOST_FETCHED_BYTES));
    append_arguments(mailbox, &checksum);
    for (uint32_t i = 0; i < parcel->input_count; i++)
        checksum_append(mailbox->keys, &checksum, mailbox->bytes + MAILBOX_JOB,
                        parcel->inputs[i].bytes, parcel->inputs[i].size);
    uint32_t tag = checksum.size / VECTOR_BYTES | result_bytes(parcel) / VECTOR_BYTES << 16;
    *(struct seal *)(mailbox->bytes + MAILBOX_DOORBELL) =
        checksum_seal(mailbox->keys, checksum, mailbox->sequence, tag, mailbox->launch_number);
    mailbox_flush();
    /* The client's core has the output's cache lines, and there is time to fetch them now. */
    lines_claim(parcel->output, parcel->output_size);
}

static struct seal read_seal(const struct mailbox *mailbox, size_t offset) {
    const struct seal seal = *(const volatile struct seal *)(mailbox->outbox + offset);
    atomic_signal_fence(memory_order_acquire);
    return seal;
}

/* matches() is true if the seal is that of the first `size` bytes of the outbox's result. */
static bool matches(const struct mailbox *mailbox, struct seal seal, uint32_t size) {
    const struct seal right = checksum_seal(
        mailbox->keys, checksum_of(mailbox->keys, mailbox->outbox + OUTBOX_RESULT, size),
        seal.sequence, seal.tag, mailbox->launch_number);
    return seal.low == right.low && seal.high == right.high;
}

/* Until the checksum is right, the outbox may hold parts of another client's result. From then on
 * nothing changes it. */
bool mailbox_collect(const struct mailbox *mailbox) {
    const struct parcel *parcel = &mailbox->parcel;
    const struct seal receipt = read_seal(mailbox, OUTBOX_RECEIPT);
    if (receipt.sequence != mailbox->sequence || receipt.tag != TAG_RESULT ||
        !matches(mailbox, receipt, result_bytes(parcel)))
        return false;
    atomic_thread_fence(memory_order_acquire);
    if (parcel->output)
        memcpy(parcel->output, mailbox->outbox + OUTBOX_RESULT, parcel->output_size);
    return true;
}

void mailbox_update_presence(struct mailbox *mailbox) {
    const struct seal seal = read_seal(mailbox, OUTBOX_PRESENCE);
    enum presence said = seal.tag == TAG_LEFT      ? WORKGROUP_LEFT
                         : seal.tag == TAG_ARRIVED ? WORKGROUP_ARRIVED
                                                   : WORKGROUP_AWAITED;
    if (said > mailbox->presence && matches(mailbox, seal, 0)) {
        mailbox->presence = said;
        mailbox->served = seal.sequence;
    }
}
