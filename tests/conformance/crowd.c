#include "crowd.h"

enum {
    /* Each round doubles the work that holds the device while the jobs queue. The last is about
     * 2^29 elements, in which time even a GPU's clients get to send theirs. */
    ROUNDS = 12,
    LOAD_STEPS = 4,
    FIRST_LOAD_ELEMENTS = 1 << 16,
};

bool crowd_connect(struct crowd *crowd, struct run *run) {
    crowd->run = run;
    crowd->own = run->client;
    bool passed = true;
    for (size_t i = 0; passed && i < CROWD_CLIENTS; i++)
        passed = succeeds(run, vkm_connect(run->door->address, &crowd->clients[i]));
    return passed;
}

void crowd_close(struct crowd *crowd) {
    for (size_t i = 0; i < CROWD_CLIENTS; i++)
        vkm_close(crowd->clients[i]);
    crowd->run->client = crowd->own;
}

struct run *crowd_member(struct crowd *crowd, size_t index) {
    crowd->run->client = crowd->clients[index % CROWD_CLIENTS];
    return crowd->run;
}

static bool submit_load(struct crowd *crowd) {
    uint64_t elements = (uint64_t)FIRST_LOAD_ELEMENTS << crowd->round;
    vkm_tensor x = vkm_vector(VKM_U32, NULL, elements);
    const vkm_arg args[] = {vkm_input("x", &x), vkm_output("out", &x), vkm_end()};
    vkm_step steps[LOAD_STEPS];
    for (int i = 0; i < LOAD_STEPS; i++)
        steps[i] = (vkm_step){"scan", args};
    bool passed =
        succeeds(crowd->run, vkm_buffer_alloc(crowd->own, elements * 4, &x.buffer)) &&
        succeeds(crowd->run, vkm_submit(crowd->own, steps, LOAD_STEPS, NULL, &crowd->load));
    vkm_buffer_free(x.buffer);
    return passed;
}

static bool count_dispatches(struct crowd *crowd, uint64_t *count) {
    vkm_arg *status = NULL;
    if (!succeeds(crowd->run, vkm_query(crowd->own, "status", &status)))
        return false;
    const vkm_arg *found = vkm_arg_find(status, "dispatches");
    *count = found ? found->value.u : 0;
    vkm_facts_free(status);
    return found || fail(crowd->run, "the status does not count dispatches");
}

bool crowd_submit(struct crowd *crowd, size_t index, const vkm_step *step, bool refused) {
    crowd->refused[crowd->count] = refused;
    return (crowd->load || (count_dispatches(crowd, &crowd->dispatches) && submit_load(crowd))) &&
           succeeds(crowd->run,
                    vkm_submit(crowd->clients[index % CROWD_CLIENTS], step, 1,
                               VKM_ARGS(vkm_bool("stats", 1)), &crowd->jobs[crowd->count++]));
}

static uint64_t stat_of(const vkm_job *job, const char *name) {
    const vkm_arg *stat = vkm_arg_find(vkm_job_stats(job), name);
    return stat ? stat->value.u : 0;
}

static bool check_stats(struct crowd *crowd, const vkm_job *job) {
    uint64_t clients = stat_of(job, "batch_clients");
    crowd->mingled = crowd->mingled || clients > 1;
    return (clients > 0 && stat_of(job, "batch_jobs") >= clients) ||
           fail(crowd->run, "a job's stats do not count its batch");
}

bool crowd_wait(struct crowd *crowd) {
    bool passed = true;
    for (size_t i = 0; i < crowd->count; i++) {
        vkm_job *job = crowd->jobs[i];
        passed = passed && job &&
                 (crowd->refused[i]
                      ? is_refusal(crowd->run, vkm_wait(job, -1))
                      : succeeds(crowd->run, vkm_wait(job, -1)) && check_stats(crowd, job));
        vkm_job_free(job);
    }
    uint64_t dispatches = 0;
    passed = passed && crowd->load && succeeds(crowd->run, vkm_wait(crowd->load, -1)) &&
             count_dispatches(crowd, &dispatches);
    crowd->fused = crowd->fused || (passed && dispatches - crowd->dispatches < crowd->count);
    vkm_job_free(crowd->load);
    crowd->load = NULL;
    crowd->count = 0;
    return passed;
}

bool crowd_mingle(struct crowd *crowd, bool (*round)(struct crowd *crowd, void *context),
                  void *context) {
    for (; crowd->round < ROUNDS; crowd->round++) {
        if (!round(crowd, context))
            return false;
        if (crowd->mingled && (crowd->fused || !crowd->must_fuse))
            return true;
    }
    return fail(crowd->run, "no two clients ever shared a %s",
                crowd->mingled ? "dispatch" : "submission");
}
