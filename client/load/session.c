#include "session.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "timing.h"

bool session_accepts(struct session *session, vkm_status status) {
    return status == VKM_OK || FAIL(&session->tally->fatal, status, "%s", vkm_last_error());
}

static bool make_array(struct session *session, struct array *array, uint64_t count) {
    vkm_client *client = session->client;
    uint64_t bytes = count * ELEMENT_BYTES;
    count_one(&session->tally->beats);
    if (session->plan->memory == MEMORY_ORDINARY) {
        array->data = array_allocate(count, &session->tally->fatal);
        return array->data != NULL;
    }
    if (session->plan->memory == MEMORY_RESIDENT)
        return session_accepts(session, vkm_buffer_alloc(client, bytes, &array->buffer));
    if (!session_accepts(session, vkm_buffer_alloc_shared(client, bytes, &array->buffer)))
        return false;
    /* So that the pages are in place before anything is timed. */
    array->data = memset(vkm_buffer_data(array->buffer), 0, bytes);
    return true;
}

static bool fill(struct session *session, const struct array *input, const struct tape *tape) {
    if (input->data) {
        tape_copy(tape, 0, tape->length, input->data);
        return true;
    }
    union element *piece =
        array_allocate(MIN(tape->length, PIECE_ELEMENTS), &session->tally->fatal);
    bool going = piece != NULL;
    for (uint64_t first = 0; going && first < tape->length; first += PIECE_ELEMENTS) {
        uint64_t count = MIN(tape->length - first, PIECE_ELEMENTS);
        tape_copy(tape, first, count, piece);
        going = session_accepts(session, vkm_buffer_write(input->buffer, first * ELEMENT_BYTES,
                                                          piece, count * ELEMENT_BYTES));
        count_one(&session->tally->beats);
    }
    free(piece);
    return going;
}

static bool make_arrays(struct session *session) {
    const struct plan *plan = session->plan;
    for (int op = 0; op < OP_COUNT; op++) {
        const struct tape *tape = &session->workload->tapes[op];
        struct array *input = &session->inputs[op];
        if (tape->length &&
            !(make_array(session, input, tape->length) && fill(session, input, tape)))
            return false;
    }
    for (unsigned i = 0; i < plan->depth; i++) {
        struct slot *slot = &session->slots[i];
        if (plan->one_output && i > 0)
            slot->output = session->slots[0].output;
        else if (!make_array(session, &slot->output, mix_largest_output(&plan->mix)))
            return false;
        if (plan->memory == MEMORY_RESIDENT) {
            slot->sample = array_allocate(SAMPLE_ELEMENTS, &session->tally->fatal);
            if (!slot->sample)
                return false;
        }
    }
    return true;
}

bool session_open(struct session *session, const struct plan *plan, struct workload *workload,
                  struct tally *tally) {
    *session = (struct session){.plan = plan, .workload = workload, .tally = tally};
    session->slots = calloc(plan->depth, sizeof *session->slots);
    if (!session->slots)
        return FAIL(&tally->fatal, VKM_NO_MEMORY, "no memory for %u jobs", plan->depth);
    /* A program has its ordinary arrays already, so they are no part of the time to connect. */
    bool ordinary = plan->memory == MEMORY_ORDINARY;
    if (ordinary && !make_arrays(session))
        return false;
    session->connect_time = time_now();
    return session_accepts(session, vkm_connect(plan->address, &session->client)) &&
           (ordinary || make_arrays(session));
}

/* The client owns the buffers. */
static void free_array(const struct array *array) {
    if (!array->buffer)
        free(array->data);
}

void session_close(struct session *session) {
    vkm_close(session->client);
    for (int op = 0; op < OP_COUNT; op++)
        free_array(&session->inputs[op]);
    for (unsigned i = 0; session->slots && i < session->plan->depth; i++) {
        free_array(&session->slots[i].output);
        free(session->slots[i].sample);
    }
    free(session->slots);
}
