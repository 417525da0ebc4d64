#include "client/lib/job.h"

#include <stdlib.h>
#include <string.h>

#include "client/lib/delivery.h"
#include "client/lib/job_buffers.h"
#include "client/lib/routes.h"

static const struct error pending = {VKM_PENDING, "the job has not ended yet"};

static void fill_staging(const vkm_job *job) {
    FOR_EACH_BINDING(binding, &job->bindings) {
        if (binding->route == ROUTE_STAGING && !binding->output && !binding->lender)
            host_gather(&binding->host, 0, job_staged_bytes(job, binding),
                        host_size(&binding->host));
    }
}

static bool start(vkm_job *job, const vkm_step *steps, size_t count, const vkm_arg *args,
                  struct error *error) {
    static const char *const own_keys[] = {"steps", NULL};
    if (!args_check_options(args, own_keys, error) ||
        !bindings_for_run(&job->bindings, job->client, steps, count, error))
        return false;
    job->wants_stats = vkm_arg_find(args, "stats") != NULL;
    job->region = routes_choose(&job->bindings, job->client);
    if (job->bindings.any_temporary && !job_buffers_fill(job, steps, count, error))
        return false;
    fill_staging(job);
    job->call = steps_run(job->client, steps, count, &job->bindings, args, job->pollable, error);
    if (job->call)
        job_buffers_park(job);
    return job->call != NULL;
}

vkm_status job_begin(vkm_client *client, const vkm_step *steps, size_t count, const vkm_arg *args,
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
    return job_begin(client, steps, count, args, true, job);
}

static void drop_call(vkm_job *job) {
    call_free_with(job->client, job->call, job->region);
    job->call = NULL;
    job->region = NULL;
}

vkm_status vkm_wait(vkm_job *job, int timeout_ms) {
    struct error error;
    if (!require(job, "job", &error) || !client_usable(job->client, &error))
        return conclude(false, &error);
    if (job->call) {
        if (!call_wait(job->call, timeout_ms))
            return conclude(false, &pending);
        job_buffers_unpark(job);
        if (!deliver(job, &error))
            job->outcome = error;
        drop_call(job);
        job_buffers_release(job);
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

static const struct binding *find_output(const vkm_job *job, size_t step, const char *name,
                                         struct error *error) {
    FOR_EACH_BINDING(binding, &job->bindings) {
        if (binding->step == step && binding_is_delivered(binding) &&
            strcmp(binding->name, name) == 0)
            return binding;
    }
    error_set(error, VKM_BAD_ARGUMENT,
              "the job has no step %zu with an output %s in memory or a buffer", step, name);
    return NULL;
}

vkm_status vkm_job_shape(const vkm_job *job, size_t step, const char *output,
                         uint64_t shape[VKM_MAX_DIMS]) {
    struct error error;
    if (!require(job, "job", &error) || !client_usable(job->client, &error) ||
        !require(output, "output", &error) || !require(shape, "shape", &error))
        return conclude(false, &error);
    if (job->call || job->outcome.status != VKM_OK)
        return conclude(false, job->call ? &pending : &job->outcome);
    const struct binding *found = find_output(job, step, output, &error);
    for (uint32_t axis = 0; found && axis < VKM_MAX_DIMS; axis++)
        shape[axis] = axis < found->layout.ndim ? found->layout.shape[axis] : 0;
    return conclude(found != NULL, &error);
}

void job_forget(vkm_job *job) {
    pthread_mutex_lock(&job->client->lock);
    LIST_REMOVE(job, entry);
    pthread_mutex_unlock(&job->client->lock);
    drop_call(job);
    vkm_facts_free(job->stats);
    for (size_t i = 0; job->has_buffers && i < job->bindings.count; i++)
        free(job->bindings.items[i].spilled);
    free(job->bindings.items);
    free(job);
}

void vkm_job_free(vkm_job *job) {
    if (!job || client_inherited(job->client))
        return;
    job_buffers_release(job);
    job_forget(job);
}
