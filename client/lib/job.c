#include "client/lib/job.h"

#include <stdlib.h>
#include <string.h>

#include "client/lib/buffer.h"
#include "client/lib/facts.h"
#include "proto/names.h"

static bool owns_buffer(const struct binding *binding) {
    return binding->route == ROUTE_STAGED && !binding->lender;
}

/* All that can be refused cheaply is refused before any array is sent. */
static bool stage(vkm_job *job, const vkm_step *steps, size_t count, struct error *error) {
    struct call *check = steps_describe(job->client, steps, count, &job->bindings, error);
    bool valid = call_reply(check, error) != NULL;
    call_free(check);
    if (!valid)
        return false;
    FOR_EACH_BINDING(binding, &job->bindings) {
        if (binding->lender)
            binding->handle = binding->lender->handle;
        else if (owns_buffer(binding) &&
                 !buffer_acquire(job->client, host_size(&binding->host), &binding->handle, error))
            return false;
    }
    FOR_EACH_BINDING(binding, &job->bindings) {
        if (owns_buffer(binding) && !binding->output &&
            !buffer_upload(job->client, binding->handle, 0, &binding->host, error))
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
    FOR_EACH_BINDING(binding, &job->bindings) {
        if (owns_buffer(binding) && binding->handle &&
            !(keep_outputs && holds_output(job, binding->handle))) {
            buffer_release(job->client, binding->handle);
            binding->handle = 0;
        }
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
        !bindings_for_run(&job->bindings, job->client, steps, count, error) ||
        (job->bindings.any_staged && !stage(job, steps, count, error)))
        return false;
    job->call = steps_run(job->client, steps, count, &job->bindings, args, error);
    if (job->call)
        release_buffers(job, true);
    return job->call != NULL;
}

vkm_status vkm_submit(vkm_client *client, const vkm_step *steps, size_t count, const vkm_arg *args,
                      vkm_job **job) {
    struct error error;
    if (!require(job, "job", &error))
        return conclude(false, &error);
    *job = NULL;
    vkm_job *made = client_usable(client, &error) ? allocate(1, sizeof *made, &error) : NULL;
    if (!made)
        return conclude(false, &error);
    made->client = client;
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

static bool write_output(vkm_client *client, const msgpack_object *reply,
                         const struct binding *output, struct error *error) {
    if (output->route == ROUTE_INLINE) {
        msgpack_object_bin data = inline_data(reply, output)->via.bin;
        host_scatter(&output->host, 0, data.ptr, data.size);
    } else if (!buffer_download(client, output->handle, 0, &output->host, error)) {
        return false;
    }
    host_zero_padding(&output->host);
    return true;
}

static bool deliver(vkm_job *job, struct error *error) {
    const msgpack_object *reply = call_reply(job->call, error);
    if (!reply)
        return false;
    FOR_EACH_BINDING(binding, &job->bindings) {
        if (binding->output && !check_output(reply, binding, error))
            return false;
    }
    /* In the order of the steps, so that the last to write a byte wins. */
    FOR_EACH_BINDING(binding, &job->bindings) {
        if (binding->output && binding->route != ROUTE_RESIDENT &&
            !write_output(job->client, reply, binding, error))
            return false;
    }
    const msgpack_object *stats = unpack_find_typed(reply, "stats", MSGPACK_OBJECT_MAP);
    if (stats)
        job->stats = facts_flatten(stats, error);
    return !stats || job->stats;
}

vkm_status vkm_wait(vkm_job *job, int timeout_ms) {
    struct error error;
    if (!require(job, "job", &error) || !client_usable(job->client, &error))
        return conclude(false, &error);
    if (job->call) {
        if (!call_wait(job->call, timeout_ms))
            return conclude(FAIL(&error, VKM_PENDING, "the job has not ended yet"), &error);
        if (!deliver(job, &error))
            job->outcome = error;
        call_free(job->call);
        job->call = NULL;
        release_buffers(job, false);
    }
    return conclude(job->outcome.status == VKM_OK, &job->outcome);
}

const vkm_arg *vkm_job_stats(const vkm_job *job) {
    return job ? job->stats : NULL;
}

void job_forget(vkm_job *job) {
    pthread_mutex_lock(&job->client->lock);
    LIST_REMOVE(job, entry);
    pthread_mutex_unlock(&job->client->lock);
    call_free(job->call);
    vkm_facts_free(job->stats);
    free(job->bindings.items);
    free(job);
}

void vkm_job_free(vkm_job *job) {
    if (!job || link_inherited(job->client->link))
        return;
    release_buffers(job, false);
    job_forget(job);
}
