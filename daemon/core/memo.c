#include "daemon/core/memo.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "daemon/ops/ops.h"
#include "proto/reply.h"
#include "proto/unpack.h"

/* What one user's recipes may hold. */
#define MAX_BYTES ((size_t)16 << 20)
/* Beside a longer request's kernels, decoding it is little. */
#define MAX_MESSAGE_BYTES 1024
#define MAX_STEPS 4
#define MAX_BLANKS (3 + 2 * STEP_OPERANDS * MAX_STEPS)

#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)

/* A wide number in the message that may differ each time, and where the recipe has it. */
struct blank {
    uint64_t *value;
    uint32_t position;
    bool is_handle;
};

struct pattern {
    size_t size, reply_size;
    unsigned blank_count;
    struct blank blanks[MAX_BLANKS]; /* by position */
    char bytes[];                    /* the message, then the reply */
};

/* Without decoding, it leaves out whatever looks like a wide number. A wrong guess costs only a
 * miss.
 */
static uint64_t hash_of(const char *message, size_t size) {
    char bytes[MAX_MESSAGE_BYTES + 2 * sizeof(uint64_t)];
    memset(mempcpy(bytes, message, size), 0, sizeof(uint64_t));
    for (const char *at = message, *end = message + size;
         at < end && (at = memchr(at, UNPACK_UINT64_FORMAT, (size_t)(end - at)));
         at += MIN(1 + sizeof(uint64_t), (size_t)(end - at)))
        memset(bytes + (at - message) + 1, 0, sizeof(uint64_t));
    uint64_t hash = size;
    for (size_t i = 0; i < size; i += sizeof(uint64_t)) {
        uint64_t word;
        memcpy(&word, bytes + i, sizeof word);
        hash = (hash ^ word) * GOLDEN_RATIO;
        hash ^= hash >> 32;
    }
    return hash;
}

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

static void put_first(struct memo_entry *set, int old_way, struct memo_entry entry) {
    for (int way = old_way; way > 0; way--)
        set[way] = set[way - 1];
    set[0] = entry;
}

/* One pattern may have two plans: one that works in place, and one that does not. */
static bool serves(struct recipe *recipe, const char *message, size_t size) {
    return recipe && matches(recipe->pattern, message, size) && fill_blanks(recipe, message);
}

static struct recipe *find(struct memo *memo, const char *message, size_t size) {
    if (serves(memo->latest, message, size))
        return memo->latest;
    uint64_t hash = hash_of(message, size);
    struct memo_entry *set = memo->sets[hash % MEMO_SETS];
    for (int way = 0; way < MEMO_WAYS; way++) {
        const struct memo_entry entry = set[way];
        if (entry.hash == hash && serves(entry.recipe, message, size)) {
            put_first(set, way, entry);
            return memo->latest = entry.recipe;
        }
    }
    return NULL;
}

struct recipe *memo_recall(struct memo *memo, const char *message, size_t size) {
    struct recipe *recipe = size <= MAX_MESSAGE_BYTES ? find(memo, message, size) : NULL;
    if (recipe)
        recipe->references++;
    return recipe;
}

/* Inline data is the message's own, and a short id never comes twice. */
static bool can_recur(const struct request *request, size_t size) {
    if (size > MAX_MESSAGE_BYTES || request->step_count > MAX_STEPS || !request->id_at)
        return false;
    for (uint32_t step = 0; step < request->step_count; step++) {
        for (int i = 0; i < STEP_OPERANDS; i++) {
            if (operand_is_inline(step_operand(&request->steps[step], i)))
                return false;
        }
    }
    return true;
}

static void add_blank(struct pattern *pattern, const char *message, const char *at, uint64_t *value,
                      bool is_handle) {
    if (!at)
        return;
    struct blank blank = {value, (uint32_t)(at - message), is_handle};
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

/* Roughly. */
static size_t bytes_of(const struct recipe *recipe) {
    return sizeof *recipe +
           recipe->request.step_count * (sizeof(struct step) + sizeof(struct planned)) +
           recipe->phase.dispatches * sizeof(struct dispatch) + sizeof(struct pattern) +
           MAX_MESSAGE_BYTES / 2;
}

static void forget(struct memo *memo, struct memo_entry *entry) {
    if (!entry->recipe)
        return;
    if (memo->latest == entry->recipe)
        memo->latest = NULL;
    memo->bytes -= bytes_of(entry->recipe);
    recipe_release(entry->recipe);
    entry->recipe = NULL;
}

void memo_keep(struct memo *memo, struct recipe *recipe, const char *message, size_t size) {
    struct request *request = &recipe->request;
    if (recipe->varies || !can_recur(request, size))
        return;
    uint64_t hash = hash_of(message, size);
    struct memo_entry *set = memo->sets[hash % MEMO_SETS];
    forget(memo, &set[MEMO_WAYS - 1]);
    for (; memo->bytes + bytes_of(recipe) > MAX_BYTES; memo->hand++)
        forget(memo, &memo->sets[memo->hand / MEMO_WAYS % MEMO_SETS][memo->hand % MEMO_WAYS]);
    struct pattern *pattern = malloc(sizeof *pattern + size + pack_reply(request, NULL));
    if (!pattern)
        return;
    pattern->size = size;
    pattern->blank_count = 0;
    memcpy(pattern->bytes, message, size);
    pattern->reply_size = pack_reply(request, pattern->bytes + size);
    find_blanks(pattern, request, message);
    recipe->pattern = pattern;
    recipe->references++;
    memo->bytes += bytes_of(recipe);
    memo->latest = recipe;
    put_first(set, MEMO_WAYS - 1, (struct memo_entry){hash, recipe});
}

void memo_clear(struct memo *memo) {
    for (int set = 0; memo->bytes && set < MEMO_SETS; set++) {
        for (int way = 0; way < MEMO_WAYS; way++)
            forget(memo, &memo->sets[set][way]);
    }
}

const char *memo_reply(const struct recipe *recipe, size_t *size) {
    const struct pattern *pattern = recipe->pattern;
    if (!pattern || !pattern->reply_size)
        return NULL;
    *size = pattern->reply_size;
    return pattern->bytes + pattern->size;
}
