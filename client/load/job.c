#include "job.h"

#include <sys/param.h>

#include "check.h"
#include "timing.h"

/* A NaN, and one value in four billion of the integers. */
#define UNWRITTEN UINT32_MAX

static bool count_failure(struct session *session, struct work work, vkm_status status) {
    if (status == VKM_NO_DAEMON || status == VKM_STOPPING)
        return session_accepts(session, status);
    count_fault(session->tally, &session->tally->errors, work, vkm_last_error());
    return true;
}

static void set_tensor(vkm_tensor *tensor, enum op op, const struct array *array, uint64_t first,
                       uint64_t count) {
    tensor->dtype = op == OP_SUM || op == OP_SOFTMAX ? VKM_F32 : VKM_U32;
    tensor->ndim = op == OP_SORT_OFFSET ? 2 : 1;
    tensor->shape[0] = op == OP_SORT_OFFSET ? count / DIGITS : count;
    tensor->shape[1] = op == OP_SORT_OFFSET ? DIGITS : 0;
    tensor->buffer = array->buffer;
    tensor->offset = array->buffer ? first * ELEMENT_BYTES : 0;
    tensor->data = array->buffer ? NULL : array->data + first;
}

static vkm_status send_job(struct session *session, struct slot *slot) {
    static const char *const operations[] = {"scan", "reduce", "softmax", "sort_offset"};
    static vkm_tensor x, out, from, to; /* static, so that their unused fields are zeroed once */
    static const vkm_arg args[] = {
        {"x", VKM_ARG_INPUT, {.input = &x}}, {"out", VKM_ARG_OUTPUT, {.output = &out}}, {0}};
    static const vkm_arg count_args[] = {
        {"counts", VKM_ARG_INPUT, {.input = &x}}, {"out", VKM_ARG_OUTPUT, {.output = &out}}, {0}};
    static const vkm_arg copy_args[] = {
        {"x", VKM_ARG_INPUT, {.input = &from}}, {"out", VKM_ARG_OUTPUT, {.output = &to}}, {0}};
    const enum op op = slot->work.op;
    const vkm_step steps[] = {{operations[op], op == OP_SORT_OFFSET ? count_args : args},
                              {"copy", copy_args}};
    const struct array sample = {.data = slot->sample};
    uint64_t results = work_results(slot->work);
    bool copies = slot->sample && results > SAMPLE_ELEMENTS;

    set_tensor(&x, op, &session->inputs[op], slot->work.window.start, slot->work.window.size);
    set_tensor(&out, op, slot->sample && !copies ? &sample : &slot->output, 0, results);
    if (op == OP_SUM)
        out.ndim = out.shape[0] = 0;
    slot->sample_first = 0;
    if (copies) {
        uint64_t first = check_choose_sample(session, results);
        uint64_t count = MIN(SAMPLE_ELEMENTS, results - first);
        set_tensor(&from, op, &slot->output, first, count);
        set_tensor(&to, op, &sample, 0, count);
        slot->sample_first = first;
    }
    (slot->sample ? slot->sample : slot->output.data)->u = UNWRITTEN;
    return vkm_submit(session->client, steps, copies ? 2 : 1, NULL, &slot->job);
}

bool job_submit(struct session *session, struct work work, int64_t since) {
    /* A client that is mostly idle keeps to the first slots, which stay in its cache. */
    if (session->in_flight == 0)
        session->oldest = 0;
    unsigned index = session->oldest + session->in_flight, depth = session->plan->depth;
    struct slot *slot = &session->slots[index < depth ? index : index - depth];
    /* What the slot's last job left must not pass for this one's result. */
    if (work.window.start == slot->work.window.start)
        workload_shift(session->workload, &work);
    slot->work = work;
    slot->since = since;
    slot->right = false;
    vkm_status status = send_job(session, slot);
    if (status == VKM_OK) {
        session->in_flight++;
        return true;
    }
    count_one(&session->tally->beats);
    return count_failure(session, work, status);
}

bool job_collect(struct session *session, int timeout_ms) {
    struct tally *tally = session->tally;
    struct slot *slot = &session->slots[session->oldest];
    vkm_status status = vkm_wait(slot->job, timeout_ms);
    if (status == VKM_PENDING)
        return true;
    tally->last_finish = time_now();
    bool going = status == VKM_OK || count_failure(session, slot->work, status);
    vkm_job_free(slot->job);
    session->oldest = session->oldest + 1 < session->plan->depth ? session->oldest + 1 : 0;
    session->in_flight--;
    count_one(&tally->beats);
    if (status != VKM_OK || !check_result(session, slot))
        return going;
    count_one(&tally->jobs);
    tally->bytes += (slot->work.window.size + work_results(slot->work)) * ELEMENT_BYTES;
    histogram_add(&tally->latencies, tally->last_finish - slot->since, 1);
    return true;
}
