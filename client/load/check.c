#include "check.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

/* Reading all of a large output would take the client longer than the job takes the device. So it
 * checks this many spots: the first, the last and random ones. */
#define SPOTS 16
#define SPOT_ELEMENTS UINT64_C(1024)

/* Where a run of up to `length` of the results starts. Numbers 0 and 1 of each SPOTS are the ends.
 */
static uint64_t choose_spot(struct session *session, uint64_t results, uint64_t length,
                            uint64_t number) {
    uint64_t last = roundup(results - length, DIGITS);
    if (number % SPOTS < 2)
        return number % SPOTS ? last : 0;
    return random_below(&session->workload->random, last / DIGITS + 1) * DIGITS;
}

static bool part_agrees(const struct session *session, struct work work, uint64_t first,
                        uint64_t length, const union element *results) {
    return tape_agrees(&session->workload->tapes[work.op], work.window, first,
                       MIN(length, work_results(work) - first), results);
}

static bool is_checked_whole(const struct session *session, const struct slot *slot) {
    if (slot->sample)
        return work_results(slot->work) <= SAMPLE_ELEMENTS;
    return session->plan->check_all || work_results(slot->work) <= SPOTS * SPOT_ELEMENTS;
}

static bool is_right(struct session *session, const struct slot *slot) {
    const struct work work = slot->work;
    if (slot->sample)
        return part_agrees(session, work, slot->sample_first, SAMPLE_ELEMENTS, slot->sample);
    if (is_checked_whole(session, slot))
        return part_agrees(session, work, 0, work_results(work), slot->output.data);
    for (unsigned spot = 0; spot < SPOTS; spot++) {
        uint64_t first = choose_spot(session, work_results(work), SPOT_ELEMENTS, spot);
        if (!part_agrees(session, work, first, SPOT_ELEMENTS, slot->output.data + first))
            return false;
    }
    return true;
}

void count_fault(struct tally *tally, _Atomic uint64_t *counter, struct work work,
                 const char *what) {
    if (tally->errors + tally->wrong == 0) {
        error_set(&tally->first_fault, VKM_FAILED, "%s of %" PRIu64 " elements: %s",
                  op_names[work.op], work.window.size, what);
    }
    count_one(counter);
}

static void count_wrong(struct tally *tally, struct slot *slot) {
    count_fault(tally, &tally->wrong, slot->work, "the result is wrong");
    slot->right = false;
}

uint64_t check_choose_sample(struct session *session, uint64_t results) {
    return choose_spot(session, results, SAMPLE_ELEMENTS, session->workload->turn);
}

bool check_result(struct session *session, struct slot *slot) {
    slot->right = is_right(session, slot);
    if (!slot->right)
        count_wrong(session->tally, slot);
    return slot->right;
}

static bool check_whole(struct session *session, struct slot *slot) {
    const struct array *output = &slot->output;
    uint64_t results = work_results(slot->work);
    union element *piece = NULL;
    if (!output->data)
        piece = array_allocate(MIN(results, PIECE_ELEMENTS), &session->tally->fatal);
    bool going = output->data || piece;
    for (uint64_t first = 0; going && slot->right && first < results; first += PIECE_ELEMENTS) {
        uint64_t count = MIN(results - first, PIECE_ELEMENTS);
        going = !piece ||
                session_accepts(session, vkm_buffer_read(output->buffer, first * ELEMENT_BYTES,
                                                         piece, count * ELEMENT_BYTES));
        if (going &&
            !part_agrees(session, slot->work, first, count, piece ? piece : output->data + first))
            count_wrong(session->tally, slot);
        count_one(&session->tally->beats);
    }
    free(piece);
    return going;
}

bool check_remainders(struct session *session) {
    for (unsigned i = 0; i < session->plan->depth; i++) {
        struct slot *slot = &session->slots[i];
        if (slot->right && !is_checked_whole(session, slot) && !check_whole(session, slot))
            return false;
        slot->right = false;
    }
    return true;
}
