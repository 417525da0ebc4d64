#include "client/lib/job.h"

#include <stdlib.h>
#include <string.h>

#include "client/lib/buffer.h"
#include "client/lib/facts.h"
#include "client/lib/routes.h"
#include "client/lib/transfer.h"
#include "proto/names.h"

static bool owns_buffer(const struct binding *binding) {
    return binding->route == ROUTE_TEMPORARY && !binding->lender;
}

/* All that can be refused cheaply is refused before any array is sent. */
static bool fill_temporaries(vkm_job *job, const vkm_step *steps, size_t count,
                             struct error *error) {
    struct call *check = steps_describe(job->client, steps, count, &job->bindings, error);
    bool valid = call_succeeded(check, error);
    call_free(check);
    if (!valid)
        return false;
    FOR_EACH_BINDING(binding, &job->bindings) {
        if (binding->lender && binding->route == ROUTE_TEMPORARY)
            binding->handle = binding->lender->handle;
        else if (owns_buffer(binding) &&
                 !buffer_acquire(job->client, host_size(&binding->host), &binding->handle, error))
            return false;
    }
    FOR_EACH_BINDING(binding, &job->bindings) {
        if (owns_buffer(binding) && !binding->output &&
            !transfer_upload(job->client, binding->handle, 0, &binding->host, error))
            return false;
    }
    return true;
}

static bool holds_output(const vkm_job *job, uint64_t handle) {
    FOR_EACH_BINDING(binding, &job->bindings) {
        if (binding->output && binding->handle == handle)
            return true;
    }
    return false;
}

/* The daemon keeps a freed buffer until the work on it has finished. */
static void release_buffers(vkm_job *job, bool keep_outputs) {
    if (!job->bindings.any_temporary)
        return;
    FOR_EACH_BINDING(binding, &job->bindings) {
        if (owns_buffer(binding) && binding->handle &&
            !(keep_outputs && holds_output(job, binding->handle))) {
            buffer_release(job->client, binding->handle);
            binding->handle = 0;
        }
    }
}

static char *place_in_staging(const vkm_job *job, const struct binding *binding) {
    return job->region->chunk->mapping.data + binding->offset;
}

static void fill_staging(const vkm_job *job) {
    FOR_EACH_BINDING(binding, &job->bindings) {
        if (binding->route == ROUTE_STAGING && !binding->output && !binding->lender)
            host_gather(&binding->host, 0, place_in_staging(job, binding),
                        host_size(&binding->host));
    }
}

static bool check_request_options(const vkm_arg *args, struct error *error) {
    static const char *const own_keys[] = {"version", "id", "after", "command", "steps", NULL};
    if (!args_check(args, error))
        return false;
    FOR_EACH_ARG(arg, args) {
        if (arg->kind == VKM_ARG_INPUT || arg->kind == VKM_ARG_OUTPUT ||
            names_find(own_keys, arg->name, strlen(arg->name)) >= 0)
            return FAIL(error, VKM_BAD_ARGUMENT, "%s is not an option of a request", arg->name);
    }
    return true;
}

static bool start(vkm_job *job, const vkm_step *steps, size_t count, const vkm_arg *args,
                  struct error *error) {
    if (!check_request_options(args, error) ||
        !bindings_for_run(&job->bindings, job->client, steps, count, error))
        return false;
    job->wants_stats = vkm_arg_find(args, "stats") != NULL;
    job->region = routes_choose(&job->bindings, job->client);
    if (job->bindings.any_temporary && !fill_temporaries(job, steps, count, error))
        return false;
    fill_staging(job);
    job->call = steps_run(job->client, steps, count, &job->bindings, args, job->pollable, error);
    if (job->call)
        release_buffers(job, true);
    return job->call != NULL;
}

vkm_status job_submit(vkm_client *client, const vkm_step *steps, size_t count, const vkm_arg *args,
                      bool pollable, vkm_job **job) {
    struct error error;
    if (!require(job, "job", &error))
        return conclude(false, &error);
    *job = NULL;
    vkm_job *made = client_usable(client, &error) ? allocate_unset(sizeof *made, &error) : NULL;
    if (!made)
        return conclude(false, &error);
    memset(made, 0, offsetof(vkm_job, outcome.message));
    made->client = client;
    made->pollable = pollable;
    pthread_mutex_lock(&client->lock);
    LIST_INSERT_HEAD(&client->jobs, made, entry);
    pthread_mutex_unlock(&client->lock);
    if (!start(made, steps, count, args, &error)) {
        vkm_job_free(made);
        return conclude(false, &error);
    }
    *job = made;
    return VKM_OK;
}

vkm_status vkm_submit(vkm_client *client, const vkm_step *steps, size_t count, const vkm_arg *args,
                      vkm_job **job) {
    return job_submit(client, steps, count, args, true, job);
}

static const msgpack_object *inline_data(const msgpack_object *reply,
                                         const struct binding *output) {
    return unpack_find_typed(steps_find_output(reply, output), "data", MSGPACK_OBJECT_BIN);
}

static bool check_output(const msgpack_object *reply, const struct binding *output,
                         struct error *error) {
    struct layout result;
    if (!steps_read_result(reply, output, &result, error))
        return false;
    const msgpack_object *data = inline_data(reply, output);
    if (result.dtype == output->layout.dtype && layout_same_shape(&result, &output->layout) &&
        (output->route != ROUTE_INLINE || (data && data->via.bin.size == result.span)))
        return true;
    return FAIL(error, VKM_BAD_MESSAGE, "the daemon's reply does not fit output %s of step %zu",
                output->name, output->step);
}

static bool write_output(const vkm_job *job, const msgpack_object *reply,
                         const struct binding *output, struct error *error) {
    if (output->route == ROUTE_INLINE) {
        msgpack_object_bin data = inline_data(reply, output)->via.bin;
        host_scatter(&output->host, 0, data.ptr, data.size);
    } else if (output->route == ROUTE_STAGING) {
        host_scatter(&output->host, 0, place_in_staging(job, output), host_size(&output->host));
    } else if (!transfer_download(job->client, output->handle, 0, &output->host, error)) {
        return false;
    }
    host_zero_padding(&output->host);
    return true;
}

/* Leaves `reply` NULL where it holds neither data nor stats. The daemon has then said all that
 * matters by accepting the outputs' types and shapes. */
static bool check_reply(const vkm_job *job, const msgpack_object **reply, struct error *error) {
    if (!job->bindings.any_in_reply && !job->wants_stats)
        return call_succeeded(job->call, error);
    *reply = call_reply(job->call, error);
    if (!*reply)
        return false;
    FOR_EACH_BINDING(binding, &job->bindings) {
        if (binding->output && !check_output(*reply, binding, error))
            return false;
    }
    return true;
}

static bool deliver(vkm_job *job, struct error *error) {
    const msgpack_object *reply = NULL;
    if (!check_reply(job, &reply, error))
        return false;
    /* In the order of the steps, so that the last to write a byte wins. */
    FOR_EACH_BINDING(binding, &job->bindings) {
        if (binding->output && binding->route != ROUTE_BUFFER &&
            !write_output(job, reply, binding, error))
            return false;
    }
    const msgpack_object *stats = unpack_find_typed(reply, "stats", MSGPACK_OBJECT_MAP);
    if (stats)
        job->stats = facts_flatten(stats, error);
    return !stats || job->stats;
}

static void drop_call(vkm_job *job) {
    call_free_with(job->client, job->call, job->region);
    job->call = NULL;
    job->region = NULL;
}

vkm_status vkm_wait(vkm_job *job, int timeout_ms) {
    static const struct error pending = {VKM_PENDING, "the job has not ended yet"};
    struct error error;
    if (!require(job, "job", &error) || !client_usable(job->client, &error))
        return conclude(false, &error);
    if (job->call) {
        if (!call_wait(job->call, timeout_ms))
            return conclude(false, &pending);
        if (!deliver(job, &error))
            job->outcome = error;
        drop_call(job);
        release_buffers(job, false);
    }
    return conclude(job->outcome.status == VKM_OK, &job->outcome);
}

vkm_status vkm_cancel(vkm_job *job) {
    struct error error;
    return conclude(require(job, "job", &error) && client_usable(job->client, &error) &&
                        (!job->call || call_cancel(job->call, &error)),
                    &error);
}

const vkm_arg *vkm_job_stats(const vkm_job *job) {
    return job ? job->stats : NULL;
}

void job_forget(vkm_job *job) {
    pthread_mutex_lock(&job->client->lock);
    LIST_REMOVE(job, entry);
    pthread_mutex_unlock(&job->client->lock);
    drop_call(job);
    vkm_facts_free(job->stats);
    free(job->bindings.items);
    free(job);
}

void vkm_job_free(vkm_job *job) {
    if (!job || client_inherited(job->client))
        return;
    release_buffers(job, false);
    job_forget(job);
}
