#include "client/load/session.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "client/load/timing.h"

/* A job copies this much of a resident output to the host, which adds little to its traffic. */
#define SAMPLE_ELEMENTS UINT64_C(256)
/* Resident arrays pass through the host in pieces of this many elements. */
#define PIECE_ELEMENTS (UINT64_C(1) << 22)

/* Returns true if the library's latest call succeeded, and otherwise records a fatal error. */
static bool library_ok(struct session *session, vkm_status status) {
    return status == VKM_OK || FAIL(&session->counters->fatal, status, "%s", vkm_last_error());
}

static bool make_array(struct session *session, struct array *array, uint64_t count) {
    vkm_client *client = session->client;
    uint64_t bytes = count * ELEMENT_BYTES;
    count_one(&session->counters->heartbeats);
    if (session->config->memory == MEMORY_ORDINARY) {
        array->data = array_allocate(count, &session->counters->fatal);
        return array->data != NULL;
    }
    if (session->config->memory == MEMORY_RESIDENT)
        return library_ok(session, vkm_buffer_alloc(client, bytes, &array->buffer));
    if (!library_ok(session, vkm_buffer_alloc_shared(client, bytes, &array->buffer)))
        return false;
    /* Writing the buffer puts its pages in place before anything is timed. */
    array->data = memset(vkm_buffer_data(array->buffer), 0, bytes);
    return true;
}

static bool fill(struct session *session, const struct array *input,
                 const struct dataset *dataset) {
    if (input->data) {
        dataset_copy(dataset, 0, dataset->length, input->data);
        return true;
    }
    union element *piece =
        array_allocate(MIN(dataset->length, PIECE_ELEMENTS), &session->counters->fatal);
    bool ok = piece != NULL;
    for (uint64_t first = 0; ok && first < dataset->length; first += PIECE_ELEMENTS) {
        uint64_t count = MIN(dataset->length - first, PIECE_ELEMENTS);
        dataset_copy(dataset, first, count, piece);
        ok = library_ok(session, vkm_buffer_write(input->buffer, first * ELEMENT_BYTES, piece,
                                                  count * ELEMENT_BYTES));
        count_one(&session->counters->heartbeats);
    }
    free(piece);
    return ok;
}

static bool make_arrays(struct session *session) {
    const struct config *config = session->config;
    for (int op = 0; op < OP_COUNT; op++) {
        const struct dataset *dataset = &session->workload->datasets[op];
        struct array *input = &session->inputs[op];
        if (dataset->length &&
            !(make_array(session, input, dataset->length) && fill(session, input, dataset)))
            return false;
    }
    for (unsigned i = 0; i < config->depth; i++) {
        struct slot *slot = &session->slots[i];
        if (config->one_output && i > 0)
            slot->output = session->slots[0].output;
        else if (!make_array(session, &slot->output, mix_largest_output(&config->mix)))
            return false;
        if (config->memory == MEMORY_RESIDENT || config->one_output) {
            slot->sample = array_allocate(SAMPLE_ELEMENTS, &session->counters->fatal);
            if (!slot->sample)
                return false;
        }
    }
    return true;
}

bool session_open(struct session *session, const struct config *config, struct workload *workload,
                  struct counters *counters) {
    *session = (struct session){.config = config, .workload = workload, .counters = counters};
    session->slots = calloc(config->depth, sizeof *session->slots);
    if (!session->slots)
        return FAIL(&counters->fatal, VKM_NO_MEMORY, "no memory for %u jobs", config->depth);
    /* A program has its ordinary arrays already, so they are no part of the time to connect. */
    bool ordinary = config->memory == MEMORY_ORDINARY;
    if (ordinary && !make_arrays(session))
        return false;
    session->connect_time = now_ns();
    return library_ok(session, vkm_connect(config->address, &session->client)) &&
           (ordinary || make_arrays(session));
}

/* vkm_close() frees the arrays that have buffers. */
static void free_array(const struct array *array) {
    if (!array->buffer)
        free(array->data);
}

void session_close(struct session *session) {
    vkm_close(session->client);
    for (int op = 0; op < OP_COUNT; op++)
        free_array(&session->inputs[op]);
    for (unsigned i = 0; session->slots && i < session->config->depth; i++) {
        free_array(&session->slots[i].output);
        free(session->slots[i].sample);
    }
    free(session->slots);
}

/* ---- Checking results ---- */

/* Reading all of a large output would take the client longer than the job takes the device. So it
 * checks this many spots: the first, the last and random ones. */
#define SPOTS 16
#define SPOT_ELEMENTS UINT64_C(1024)

/* Returns where a spot of up to `length` results starts. Of every SPOTS numbers, the first two give
 * the ends of the output. */
static uint64_t choose_spot(struct session *session, uint64_t results, uint64_t length,
                            uint64_t number) {
    uint64_t last = roundup(results - length, DIGITS);
    if (number % SPOTS < 2)
        return number % SPOTS ? last : 0;
    return random_below(&session->workload->random, last / DIGITS + 1) * DIGITS;
}

static bool part_agrees(const struct session *session, struct job_spec spec, uint64_t first,
                        uint64_t length, const union element *results) {
    return dataset_agrees(&session->workload->datasets[spec.op], spec.window, first,
                          MIN(length, job_results(spec) - first), results);
}

static bool is_checked_whole(const struct session *session, const struct slot *slot) {
    if (slot->sample)
        return job_results(slot->spec) <= SAMPLE_ELEMENTS;
    return session->config->check_all || job_results(slot->spec) <= SPOTS * SPOT_ELEMENTS;
}

static bool is_right(struct session *session, const struct slot *slot) {
    const struct job_spec spec = slot->spec;
    if (slot->sample)
        return part_agrees(session, spec, slot->sample_first, SAMPLE_ELEMENTS, slot->sample);
    if (is_checked_whole(session, slot))
        return part_agrees(session, spec, 0, job_results(spec), slot->output.data);
    for (unsigned spot = 0; spot < SPOTS; spot++) {
        uint64_t first = choose_spot(session, job_results(spec), SPOT_ELEMENTS, spot);
        if (!part_agrees(session, spec, first, SPOT_ELEMENTS, slot->output.data + first))
            return false;
    }
    return true;
}

/* Raises the counter of failed jobs or of wrong results, and describes the first such job. */
static void count_fault(struct counters *counters, _Atomic uint64_t *counter, struct job_spec spec,
                        const char *what) {
    if (counters->errors + counters->wrong == 0)
        error_set(&counters->first_fault, VKM_FAILED, "%s of %" PRIu64 " elements: %s",
                  op_names[spec.op], spec.window.size, what);
    count_one(counter);
}

static void count_wrong(struct counters *counters, struct slot *slot) {
    count_fault(counters, &counters->wrong, slot->spec, "the result is wrong");
    slot->right = false;
}

static bool check_whole(struct session *session, struct slot *slot) {
    const struct array *output = &slot->output;
    uint64_t results = job_results(slot->spec);
    union element *piece = NULL;
    if (!output->data)
        piece = array_allocate(MIN(results, PIECE_ELEMENTS), &session->counters->fatal);
    bool ok = output->data || piece;
    for (uint64_t first = 0; ok && slot->right && first < results; first += PIECE_ELEMENTS) {
        uint64_t count = MIN(results - first, PIECE_ELEMENTS);
        ok = !piece || library_ok(session, vkm_buffer_read(output->buffer, first * ELEMENT_BYTES,
                                                           piece, count * ELEMENT_BYTES));
        if (ok &&
            !part_agrees(session, slot->spec, first, count, piece ? piece : output->data + first))
            count_wrong(session->counters, slot);
        count_one(&session->counters->heartbeats);
    }
    free(piece);
    return ok;
}

bool session_check_fully(struct session *session) {
    for (unsigned i = 0; i < session->config->depth; i++) {
        struct slot *slot = &session->slots[i];
        if (slot->right && !is_checked_whole(session, slot) && !check_whole(session, slot))
            return false;
        slot->right = false;
    }
    return true;
}

/* ---- Sending jobs ---- */

/* This marks an output before its job runs. It is a NaN, and an unlikely integer. */
#define UNWRITTEN UINT32_MAX

static bool count_failure(struct session *session, struct job_spec spec, vkm_status status) {
    if (status_is_gone(status))
        return library_ok(session, status);
    count_fault(session->counters, &session->counters->errors, spec, vkm_last_error());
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
    static const char *const operations[] = {"scan", "reduce", "softmax", "sort_offset", "sort"};
    static vkm_tensor x, out, from, to; /* static, so that their unused fields are zeroed once */
    static vkm_arg args[] = {
        {"x", VKM_ARG_INPUT, {.input = &x}}, {"out", VKM_ARG_OUTPUT, {.output = &out}}, {0}};
    static const vkm_arg copy_args[] = {
        {"x", VKM_ARG_INPUT, {.input = &from}}, {"out", VKM_ARG_OUTPUT, {.output = &to}}, {0}};
    const enum op op = slot->spec.op;
    args[0].name = op == OP_SORT_OFFSET ? "counts" : "x";
    args[1].name = op == OP_SORT ? "keys" : "out";
    const vkm_step steps[] = {{operations[op], args}, {"copy", copy_args}};
    const struct array sample = {.data = slot->sample};
    uint64_t results = job_results(slot->spec);
    bool copies = slot->sample && results > SAMPLE_ELEMENTS;

    set_tensor(&x, op, &session->inputs[op], slot->spec.window.start, slot->spec.window.size);
    set_tensor(&out, op, slot->sample && !copies ? &sample : &slot->output, 0, results);
    if (op == OP_SUM)
        out.ndim = out.shape[0] = 0;
    slot->sample_first = 0;
    if (copies) {
        uint64_t first =
            choose_spot(session, results, SAMPLE_ELEMENTS, session->workload->start_index);
        uint64_t count = MIN(SAMPLE_ELEMENTS, results - first);
        set_tensor(&from, op, &slot->output, first, count);
        set_tensor(&to, op, &sample, 0, count);
        slot->sample_first = first;
    }
    (slot->sample ? slot->sample : slot->output.data)->u = UNWRITTEN;
    return vkm_submit(session->client, steps, copies ? 2 : 1, NULL, &slot->job);
}

bool session_submit(struct session *session, struct job_spec spec, int64_t since) {
    /* A client that is mostly idle keeps to the first slots, which stay in its cache. */
    if (session->in_flight == 0)
        session->oldest = 0;
    unsigned index = session->oldest + session->in_flight, depth = session->config->depth;
    struct slot *slot = &session->slots[index < depth ? index : index - depth];
    /* What the slot's last job left must not pass for this one's result. */
    if (spec.window.start == slot->spec.window.start)
        workload_shift(session->workload, &spec);
    slot->spec = spec;
    slot->since = since;
    slot->right = false;
    vkm_status status = send_job(session, slot);
    if (status == VKM_OK) {
        session->in_flight++;
        return true;
    }
    count_one(&session->counters->heartbeats);
    return count_failure(session, spec, status);
}

bool session_collect(struct session *session, int timeout_ms) {
    struct counters *counters = session->counters;
    struct slot *slot = &session->slots[session->oldest];
    vkm_status status = vkm_wait(slot->job, timeout_ms);
    if (status == VKM_PENDING)
        return true;
    counters->last_finish = now_ns();
    bool ok = status == VKM_OK || count_failure(session, slot->spec, status);
    vkm_job_free(slot->job);
    session->oldest = session->oldest + 1 < session->config->depth ? session->oldest + 1 : 0;
    session->in_flight--;
    count_one(&counters->heartbeats);
    if (status != VKM_OK)
        return ok;
    slot->right = is_right(session, slot);
    if (!slot->right) {
        count_wrong(counters, slot);
        return true;
    }
    count_one(&counters->jobs);
    counters->bytes += (slot->spec.window.size + job_results(slot->spec)) * ELEMENT_BYTES;
    histogram_add(&counters->latencies, counters->last_finish - slot->since, 1);
    return true;
}
