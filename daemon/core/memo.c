#include "daemon/core/memo.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/ops/ops.h"
#include "proto/reply.h"

/* These bound what an idle client holds. Beside a longer request's kernels, decoding is little. */
#define MAX_MESSAGE_BYTES 1024
#define MAX_STEPS 4
#define MAX_BLANKS (3 + 2 * STEP_OPERANDS * MAX_STEPS)

/* A wide number in the message that may differ each time, and where the recipe has it. */
struct blank {
    size_t position;
    uint64_t *value;
    bool is_handle;
};

struct pattern {
    size_t size, reply_size;
    struct blank blanks[MAX_BLANKS]; /* by position */
    unsigned blank_count;
    char bytes[]; /* the message, then the reply */
};

static bool matches(const struct pattern *pattern, const char *message, size_t size) {
    if (pattern->size != size)
        return false;
    size_t start = 0;
    for (unsigned i = 0; i < pattern->blank_count; i++) {
        size_t end = pattern->blanks[i].position;
        if (memcmp(pattern->bytes + start, message + start, end - start) != 0)
            return false;
        start = end + sizeof(uint64_t);
    }
    return memcmp(pattern->bytes + start, message + start, size - start) == 0;
}

/* Returns whether the new numbers pass all the checks that bear on them. If not, they do no harm:
 * tasks have their own copies, and the next message replaces every one. */
static bool fill_blanks(struct recipe *recipe, const char *message) {
    const struct pattern *pattern = recipe->pattern;
    const struct request *request = &recipe->request;
    for (const struct blank *blank = pattern->blanks;
         blank < pattern->blanks + pattern->blank_count; blank++) {
        uint64_t bytes;
        memcpy(&bytes, message + blank->position, sizeof bytes);
        if (blank->is_handle && bytes == 0)
            return false;
        *blank->value = be64toh(bytes);
    }
    for (uint32_t step = 0; step < request->step_count; step++) {
        if (!ops_places_fit(&request->steps[step]))
            return false;
    }
    return request->id != 0 && request->after != request->id;
}

static void put_first(struct memo *memo, unsigned old_place, struct recipe *recipe) {
    memmove(memo->recipes + 1, memo->recipes, old_place * sizeof *memo->recipes);
    memo->recipes[0] = recipe;
    recipe->references++;
}

struct recipe *memo_recall(struct memo *memo, const char *message, size_t size) {
    for (unsigned i = 0; i < memo->count; i++) {
        struct recipe *recipe = memo->recipes[i];
        if (!matches(recipe->pattern, message, size))
            continue;
        if (!fill_blanks(recipe, message))
            return NULL;
        put_first(memo, i, recipe);
        return recipe;
    }
    return NULL;
}

/* Inline data is the message's own, and a short id never comes twice. */
static bool can_recur(const struct request *request, size_t size) {
    if (size > MAX_MESSAGE_BYTES || request->step_count > MAX_STEPS || !request->id_at)
        return false;
    for (uint32_t step = 0; step < request->step_count; step++) {
        for (int i = 0; i < STEP_OPERANDS; i++) {
            const struct operand *operand = step_operand(&request->steps[step], i);
            if (!operand->buffer && operand->layout.dtype != VKM_NO_DTYPE)
                return false;
        }
    }
    return true;
}

static void add_blank(struct pattern *pattern, const char *message, const char *at, uint64_t *value,
                      bool is_handle) {
    if (!at)
        return;
    struct blank blank = {(size_t)(at - message), value, is_handle};
    unsigned place = pattern->blank_count++;
    for (; place > 0 && pattern->blanks[place - 1].position > blank.position; place--)
        pattern->blanks[place] = pattern->blanks[place - 1];
    pattern->blanks[place] = blank;
}

static void find_blanks(struct pattern *pattern, struct request *request, const char *message) {
    add_blank(pattern, message, request->id_at, &request->id, false);
    add_blank(pattern, message, request->after_at, &request->after, false);
    add_blank(pattern, message, request->deadline_at, &request->deadline_us, false);
    for (uint32_t step = 0; step < request->step_count; step++) {
        for (int i = 0; i < STEP_OPERANDS; i++) {
            struct operand *operand = step_operand(&request->steps[step], i);
            add_blank(pattern, message, operand->buffer_at, &operand->buffer, true);
            add_blank(pattern, message, operand->offset_at, &operand->offset, false);
        }
    }
}

/* With NULL for `bytes`, it only measures. Stats differ each time. */
static size_t pack_reply(const struct request *request, char *bytes) {
    struct reply_writer writer;
    msgpack_packer *packer = reply_writer_start(&writer, bytes);
    if (!request->stats)
        reply_pack_steps(packer, request, NULL);
    return writer.size;
}

void memo_keep(struct memo *memo, struct recipe *recipe, const char *message, size_t size) {
    struct request *request = &recipe->request;
    if (!can_recur(request, size))
        return;
    struct pattern *pattern = malloc(sizeof *pattern + size + pack_reply(request, NULL));
    if (!pattern)
        return;
    pattern->size = size;
    pattern->blank_count = 0;
    memcpy(pattern->bytes, message, size);
    pattern->reply_size = pack_reply(request, pattern->bytes + size);
    find_blanks(pattern, request, message);
    recipe->pattern = pattern;
    if (memo->count == MEMO_RECIPES)
        recipe_release(memo->recipes[--memo->count]);
    put_first(memo, memo->count++, recipe);
}

void memo_clear(struct memo *memo) {
    while (memo->count)
        recipe_release(memo->recipes[--memo->count]);
}

const char *memo_reply(const struct recipe *recipe, size_t *size) {
    const struct pattern *pattern = recipe->pattern;
    if (!pattern || !pattern->reply_size)
        return NULL;
    *size = pattern->reply_size;
    return pattern->bytes + pattern->size;
}
