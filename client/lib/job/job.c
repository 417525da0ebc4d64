#include "client/lib/job/job.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "client/lib/encoding/steps.h"
#include "client/lib/job/programs.h"
#include "client/lib/job/temporaries.h"
#include "proto/cache_lines.h"

/* Kernels reach staging across the bus, perhaps more than once, and only after the whole array has
 * been copied there. A larger array is quicker through a temporary buffer, whose copies overlap. */
#define MAX_LANE_ARRAY_BYTES ((uint64_t)(host_has_fast_copy() ? 8 : 4) << 20)
/* This limit on one job's arrays leaves space in staging for other jobs. */
#define MAX_STAGED_BYTES (UINT64_C(16) << 20)
/* The daemon may copy the inputs of a job up to this size itself, for its polling kernel. */
#define MAX_POLLED_BYTES (UINT64_C(64) << 10)

struct vkm_job {
    vkm_client *client;
    struct operands operands;
    /* These three are NULL once the job has ended, and the last two also if it needs none. */
    struct exchange *exchange;
    struct extent *staged;
    struct temporary_set *temporaries;
    bool wants_stats;
    bool may_be_polled; /* The job is small, and was the client's only one. */
    vkm_arg *stats;
    LIST_ENTRY(vkm_job) entry;
    struct error outcome; /* This comes last, since its message is not zeroed. */
};

static const struct error pending = {VKM_PENDING, "the job has not ended yet"};

/* ---- Choosing how each array in the caller's memory reaches the device ---- */

static bool needs_copying(const struct operand *operand) {
    return operand->on_host && operand->storage != STORAGE_INTERNAL;
}

/* Gives each array that suits staging an offset within one extent, and returns their total size. */
static uint64_t lay_out(struct operands *operands) {
    uint64_t total = 0;
    FOR_EACH_OPERAND(operand, operands) {
        if (!needs_copying(operand) || operand->alias_of)
            continue;
        uint64_t size = host_size(&operand->host);
        operand->fits_staging =
            size > 0 && size <= MAX_LANE_ARRAY_BYTES && total + size <= MAX_STAGED_BYTES;
        if (operand->fits_staging) {
            operand->offset = total;
            total += roundup(size, EXTENT_ALIGNMENT);
        }
    }
    return total;
}

static bool place_in_staging(struct operand *operand, const struct extent *extent) {
    const struct operand *owner = operand->alias_of;
    if (owner ? owner->storage != STORAGE_STAGING : !operand->fits_staging)
        return false;
    operand->storage = STORAGE_STAGING;
    operand->handle = extent->chunk->handle;
    operand->offset = owner ? owner->offset : extent->offset + operand->offset;
    return true;
}

/* Settles every operand's `storage` and `alias_of`, and the handle and offset of those in staging.
 * It returns the extent that it has reserved for those, or NULL. */
static struct extent *choose_storage(struct operands *operands, const vkm_client *client) {
    const bool on_lane = connection_is_lane(client->connection);
    struct extent *extent =
        on_lane ? staging_reserve(client->staging, lay_out(operands), false) : NULL;
    /* Data may fill half of a message each way, which leaves ample space for its description. */
    uint64_t request_space = connection_daemon(client->connection)->max_message_bytes / 2;
    uint64_t reply_space = request_space;
    FOR_EACH_OPERAND(operand, operands) {
        if (!needs_copying(operand) || (extent && place_in_staging(operand, extent)))
            continue;
        operand->offset = 0;
        if (operand->storage == STORAGE_INLINE) {
            uint64_t *space = operand->is_output ? &reply_space : &request_space;
            uint64_t size = host_size(&operand->host);
            if (size <= *space && (!on_lane || size <= MAX_LANE_ARRAY_BYTES))
                *space -= size;
            else
                operand->storage = STORAGE_TEMPORARY;
        }
        if (operand->storage != STORAGE_TEMPORARY ||
            (operand->alias_of && operand->alias_of->storage != STORAGE_TEMPORARY))
            operand->alias_of = NULL;
        operands->any_temporary |= operand->storage == STORAGE_TEMPORARY;
        operands->any_in_reply |= operand->storage == STORAGE_INLINE && operand->is_output;
    }
    return extent;
}

/* ---- Submitting ---- */

static char *staged_bytes(const vkm_job *job, const struct operand *operand) {
    return job->staged->chunk->mapping.data + operand->offset;
}

static void fill_staging(const vkm_job *job) {
    FOR_EACH_OPERAND(input, &job->operands) {
        if (input->storage == STORAGE_STAGING && !input->is_output && !input->alias_of)
            host_gather(&input->host, 0, staged_bytes(job, input), host_size(&input->host));
    }
}

/* Another core reads a polled job's inputs, and this one writes the next job's in their place. */
static void hint_inputs(const vkm_job *job, void (*hint)(const char *bytes, size_t size)) {
    FOR_EACH_OPERAND(input, &job->operands) {
        if (input->storage == STORAGE_STAGING && !input->is_output)
            hint(staged_bytes(job, input), host_size(&input->host));
    }
}

/* Gives the job its staging and the operands of a prepared program. Otherwise it releases the
 * program, and leaves the job as it was. */
static bool take_program(vkm_job *job, struct program *program, const struct signature *signature) {
    struct staging *staging = job->client->staging;
    const uint64_t size = program_staged_bytes(program);
    job->staged = staging_reserve(staging, size, false);
    if ((job->staged || !size) &&
        program_copy_operands(program, signature, job->staged, &job->operands))
        return true;
    staging_release(staging, job->staged, NULL);
    job->staged = NULL;
    program_release(program);
    return false;
}

/* Checks the steps, and sends them in full. With a signature, it has them prepared too. */
static bool start_in_full(vkm_job *job, const vkm_step *steps, size_t count, const vkm_arg *args,
                          bool pollable, const struct signature *signature, struct error *error) {
    const vkm_client *client = job->client;
    struct operands *operands = &job->operands;
    if (!operands_collect(operands, client, steps, count, error))
        return false;
    job->staged = choose_storage(operands, client);
    if (operands->any_temporary) {
        job->temporaries = temporary_set_create(client->temporaries, steps, count, operands, error);
        if (!job->temporaries)
            return false;
    }
    fill_staging(job);
    job->exchange =
        steps_start_run(client->connection, steps, count, operands, args, pollable, error);
    if (!job->exchange)
        return false;
    /* The thread of a blocking call is sure to come for its results, so they need no spilling. */
    if (job->temporaries)
        temporary_set_submitted(job->temporaries, pollable);
    else if (signature)
        programs_prepare(client->programs, signature, steps, count, operands, job->staged);
    return true;
}

static bool start(vkm_job *job, const vkm_step *steps, size_t count, const vkm_arg *args,
                  bool pollable, struct error *error) {
    static const char *const own_keys[] = {"steps", NULL};
    const vkm_client *client = job->client;
    if (args && !args_check_options(args, own_keys, error))
        return false;
    job->wants_stats = vkm_arg_find(args, "stats") != NULL;
    struct message run;
    struct signature signature;
    struct program *program = NULL;
    bool recurs = false;
    if (steps_begin_prepared_run(&run, args, pollable) &&
        signature_write(&signature, client, connection_is_lane(client->connection), steps, count))
        program = programs_find(client->programs, &signature, &recurs);
    if (!program || !take_program(job, program, &signature))
        return start_in_full(job, steps, count, args, pollable, recurs ? &signature : NULL, error);
    fill_staging(job);
    job->exchange = program_start_run(program, &run, &job->operands, error);
    return job->exchange != NULL;
}

vkm_job *job_begin(vkm_client *client, const vkm_step *steps, size_t count, const vkm_arg *args,
                   bool pollable, struct error *error) {
    vkm_job *job = client_usable(client, error) ? allocate_unset(sizeof *job, error) : NULL;
    if (!job)
        return NULL;
    memset(job, 0, offsetof(vkm_job, outcome.message));
    job->client = client;
    const bool is_started = start(job, steps, count, args, pollable, error);
    pthread_mutex_lock(&client->lock);
    job->may_be_polled = is_started && LIST_EMPTY(&client->jobs) && job->staged &&
                         job->staged->size <= MAX_POLLED_BYTES;
    LIST_INSERT_HEAD(&client->jobs, job, entry);
    pthread_mutex_unlock(&client->lock);
    if (job->may_be_polled)
        hint_inputs(job, lines_demote);
    if (is_started)
        return job;
    vkm_job_free(job);
    return NULL;
}

vkm_status vkm_submit(vkm_client *client, const vkm_step *steps, size_t count, const vkm_arg *args,
                      vkm_job **job) {
    struct error error;
    if (require(job, "job", &error))
        *job = job_begin(client, steps, count, args, true, &error);
    return to_status(job && *job, &error);
}

uint64_t job_request_id(const vkm_job *job) {
    return exchange_id(job->exchange);
}

/* ---- Delivering the results ---- */

/* Checks the whole reply. It leaves `reply` NULL if that holds no data, stats or true lengths: the
 * daemon has then said all that matters by accepting the outputs' types and shapes. */
static bool read_reply(vkm_job *job, const msgpack_object **reply, struct error *error) {
    const bool may_say_more = job->operands.any_may_vary || job->wants_stats;
    if (!job->operands.any_in_reply && (!may_say_more || exchange_is_plain_success(job->exchange)))
        return exchange_succeeded(job->exchange, error);
    *reply = exchange_reply(job->exchange, error);
    return *reply && steps_read_results(*reply, &job->operands, error);
}

static bool write_output(const vkm_job *job, const msgpack_object *reply,
                         const struct operand *output, struct error *error) {
    if (output->storage == STORAGE_INLINE) {
        msgpack_object_bin data = steps_inline_data(reply, output)->via.bin;
        host_scatter(&output->host, 0, data.ptr, data.size);
    } else if (output->storage == STORAGE_STAGING) {
        host_scatter(&output->host, 0, staged_bytes(job, output), host_size(&output->host));
    } else if (!temporary_set_download(job->temporaries, output, error)) {
        return false;
    }
    host_zero_padding(&output->host);
    return true;
}

/* Writes an answered job's outputs to the caller's memory, and keeps its stats. */
static bool write_outputs(vkm_job *job, struct error *error) {
    if (job->temporaries)
        temporary_set_pin(job->temporaries);
    const msgpack_object *reply = NULL;
    if (!read_reply(job, &reply, error))
        return false;
    /* Outputs are written in the order of the steps, so that the last to write a byte wins. */
    FOR_EACH_OPERAND(operand, &job->operands) {
        if (operand->is_output && operand->on_host && !operand->is_overwritten &&
            !write_output(job, reply, operand, error))
            return false;
    }
    if (job->may_be_polled)
        hint_inputs(job, lines_claim);
    const msgpack_object *stats = unpack_find_typed(reply, "stats", MSGPACK_OBJECT_MAP);
    if (stats)
        job->stats = args_from_map(stats, error);
    return !stats || job->stats;
}

/* Lets go of all that the job holds in the daemon and in staging. */
static void release_resources(vkm_job *job) {
    staging_release(job->client->staging, job->staged, job->exchange);
    if (job->temporaries)
        temporary_set_free(job->temporaries);
    job->exchange = NULL;
    job->staged = NULL;
    job->temporaries = NULL;
}

/* ---- The public calls on a job ---- */

static bool job_usable(const vkm_job *job, struct error *error) {
    return require(job, "job", error) && client_usable(job->client, error);
}

vkm_status vkm_wait(vkm_job *job, int timeout_ms) {
    struct error error;
    if (!job_usable(job, &error))
        return to_status(false, &error);
    if (job->exchange) {
        if (!exchange_wait(job->exchange, timeout_ms))
            return to_status(false, &pending);
        if (!write_outputs(job, &error))
            job->outcome = error;
        release_resources(job);
    }
    return to_status(job->outcome.status == VKM_OK, &job->outcome);
}

vkm_status vkm_cancel(vkm_job *job) {
    struct error error;
    return to_status(job_usable(job, &error) &&
                         (!job->exchange || exchange_cancel(job->exchange, &error)),
                     &error);
}

const vkm_arg *vkm_job_stats(const vkm_job *job) {
    return job ? job->stats : NULL;
}

vkm_status vkm_job_shape(const vkm_job *job, size_t step, const char *output,
                         uint64_t shape[VKM_MAX_DIMS]) {
    struct error error;
    if (!job_usable(job, &error) || !require(output, "output", &error) ||
        !require(shape, "shape", &error))
        return to_status(false, &error);
    if (job->exchange || job->outcome.status != VKM_OK)
        return to_status(false, job->exchange ? &pending : &job->outcome);
    FOR_EACH_OPERAND(operand, &job->operands) {
        if (operand->step != step || !operand_is_returned(operand) ||
            strcmp(operand->name, output) != 0)
            continue;
        for (uint32_t axis = 0; axis < VKM_MAX_DIMS; axis++)
            shape[axis] = axis < operand->layout.ndim ? operand->layout.shape[axis] : 0;
        return VKM_OK;
    }
    error_set(&error, VKM_BAD_ARGUMENT,
              "the job has no step %zu with an output %s in memory or a buffer", step, output);
    return to_status(false, &error);
}

void vkm_job_free(vkm_job *job) {
    if (!job || client_is_inherited(job->client))
        return;
    release_resources(job);
    pthread_mutex_lock(&job->client->lock);
    LIST_REMOVE(job, entry);
    pthread_mutex_unlock(&job->client->lock);
    free(job->stats);
    free(job->operands.items);
    free(job);
}

/* ---- Running to the end ---- */

/* Gives the caller's output tensors their true shapes, where the last step to write one counts. A
 * tensor whose shape stays the same is not written, since threads may share it. */
static void set_true_shapes(const struct operands *operands) {
    FOR_EACH_OPERAND(operand, operands) {
        if (!operand_is_returned(operand))
            continue;
        size_t size = operand->layout.ndim * sizeof *operand->layout.shape;
        if (memcmp(operand->tensor->shape, operand->layout.shape, size) != 0)
            memcpy(operand->tensor->shape, operand->layout.shape, size);
    }
}

/* A job with temporary buffers has reserved its scratch, so repeating it would not help. A chain
 * whose lengths vary may be refused after its first steps have written to buffers. */
static bool can_run_again(const struct operands *operands) {
    FOR_EACH_OPERAND(operand, operands) {
        if (operand->is_output && operand->storage == STORAGE_BUFFER && operands->any_may_vary)
            return false;
    }
    return !operands->any_temporary;
}

vkm_status vkm_run(vkm_client *client, const vkm_step *steps, size_t count, const vkm_arg *args) {
    struct error error;
    vkm_job *job = job_begin(client, steps, count, args, false, &error);
    if (!job)
        return to_status(false, &error);
    vkm_status status = vkm_wait(job, -1);
    /* Other threads' large arrays may have left no memory for the job's scratch. */
    if (temporaries_may_explain(client->temporaries, status) && can_run_again(&job->operands)) {
        vkm_job_free(job);
        temporaries_block(client->temporaries);
        job = job_begin(client, steps, count, args, false, &error);
        temporaries_unblock(client->temporaries);
        if (!job)
            return to_status(false, &error);
        status = vkm_wait(job, -1);
    }
    if (status == VKM_OK && job->operands.any_may_vary)
        set_true_shapes(&job->operands);
    vkm_job_free(job);
    return status;
}
