/* The input is a request. It is decoded, checked, planned and remembered as the daemon does it, for
 * each class of device. */
#include <endian.h>

#include "daemon/core/links.h"
#include "daemon/core/memo.h"
#include "daemon/ops/ops.h"
#include "proto/printable.h"
#include "proto/reply.h"
#include "proto/unpack.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/recipes.h"

#define REPEATS 4
#define MAX_WIDE_NUMBERS 64

static const struct gpu_traits devices[] = {{GPU_CLASS_CPU, 8, 1024, 32768, true},
                                            {GPU_CLASS_NVIDIA, 32, 1024, 49152, true},
                                            {GPU_CLASS_OTHER, 16, 256, 32768, false}};

struct trial {
    const struct gpu_traits *device;
    struct tuning tuning;
    struct dice dice;
};

/* A recipe needs a device only for its pipelines, which nothing here asks for. */
struct kernel_entry *pipelines_hold(struct pipelines *pipelines, const struct kernel *kernel) {
    (void)pipelines, (void)kernel;
    abort();
}

enum progress kernel_entry_prepare(struct kernel_entry *entry, uint64_t cost, struct error *error) {
    (void)entry, (void)cost, (void)error;
    abort();
}

void kernel_entry_let_go(struct kernel_entry *entry) {
    (void)entry;
    abort();
}

static void require_refusal(const struct error *error) {
    require_explained(error);
    REQUIRE(is_printable(error->message, strlen(error->message)));
}

/* NULL for a refusal. */
static struct recipe *recipe_for(const struct trial *trial, const char *message, size_t size) {
    struct recipe *recipe = calloc(1, sizeof *recipe);
    struct error error = {0};
    REQUIRE(recipe);
    recipe->references = 1;
    if (request_decode(message, size, &recipe->request, &error)) {
        require_sound_request(&recipe->request, message, size);
        if (recipe_check(recipe, &trial->tuning, &error) &&
            (recipe->request.command != COMMAND_RUN || recipe_plan(recipe, &trial->tuning, &error)))
            return recipe;
    }
    require_refusal(&error);
    recipe_release(recipe);
    return NULL;
}

static void check_run(const struct trial *trial, const struct recipe *recipe) {
    const struct request *request = &recipe->request;
    for (uint32_t index = 0; index < request->step_count; index++) {
        struct step *step = &request->steps[index];
        for (const struct operand *in = step->inputs; in < step->inputs + OPERATION_MAX_INPUTS;
             in++)
            REQUIRE(!operand_is_inline(in) || in->data_size >= in->layout.span);
        require_sound_plan(&recipe->steps[index].plan, step, trial->device);
    }
    require_sound_scratch(recipe);
    struct reply_writer writer;
    reply_pack_steps(reply_writer_start(&writer, NULL), request, &(struct reply_stats){0});
    REQUIRE(recipe->reply_bytes <= writer.size && writer.size <= PROTO_MAX_MESSAGE_BYTES);
}

static bool plan_exactly(const struct trial *trial, struct recipe *recipe, uint32_t index) {
    struct step *step = &recipe->request.steps[index];
    struct plan *plan = &recipe->steps[index].plan;
    const struct step bound = *step;
    struct error error = {0};
    if (!links_resolve(&recipe->request, index, &error) ||
        !ops_check(step, &trial->tuning, &error)) {
        require_refusal(&error);
        return false;
    }
    require_sound_step(step);
    for (int i = 0; i < OPERATION_MAX_OUTPUTS; i++) {
        const struct layout *now = &step->outputs[i].layout, *most = &bound.outputs[i].layout;
        REQUIRE(now->span <= most->span && now->elements <= most->elements);
        REQUIRE(!now->varying || step->operation->finds_length);
    }
    plan_free(plan);
    REQUIRE(ops_plan(step, &trial->tuning, plan, &error));
    require_sound_plan(plan, step, trial->device);
    return true;
}

/* Makes up the lengths that a device would find, and takes the later steps through them. */
static void check_phases(struct trial *trial, struct recipe *recipe) {
    for (uint32_t index = 0; index < recipe->request.step_count; index++) {
        struct step *step = &recipe->request.steps[index];
        if (links_are_bounds(step) && !plan_exactly(trial, recipe, index))
            return;
        if (!step->operation->finds_length)
            continue;
        struct layout *found = &step->outputs[0].layout;
        const uint64_t most = found->shape[0];
        const uint64_t lengths[] = {0, most > 0, below(&trial->dice, most), most};
        found->shape[0] = lengths[below(&trial->dice, COUNT(lengths))];
        found->varying = 0;
        REQUIRE(layout_resolve(found, &(struct error){0}));
    }
}

/* Changes what looks like a wide number. Another's value makes handles and offsets meet. */
static void vary(struct dice *dice, char *message, size_t size) {
    char *numbers[MAX_WIDE_NUMBERS];
    size_t count = 0;
    for (char *at = message, *end = message + size - sizeof(uint64_t);
         count < MAX_WIDE_NUMBERS && (at = memchr(at, UNPACK_UINT64_FORMAT, (size_t)(end - at)));)
        numbers[count++] = ++at;
    if (!count)
        return;
    uint64_t value;
    memcpy(&value, numbers[below(dice, count)], sizeof value);
    const uint64_t values[] = {0, value, value, htobe64(be64toh(value) + (1U << below(dice, 16)))};
    memcpy(numbers[below(dice, count)], &values[below(dice, COUNT(values))], sizeof value);
}

static void require_same_reply(const struct recipe *recalled, const struct request *request) {
    size_t size = 0;
    const char *kept = memo_reply(recalled, &size);
    if (!kept)
        return;
    char *patched = malloc(size), *packed = malloc(size);
    REQUIRE(patched && packed);
    reply_set_id(memcpy(patched, kept, size), request->id);
    struct reply_writer writer;
    reply_pack_steps(reply_writer_start(&writer, packed), request, NULL);
    REQUIRE(writer.size == size && memcmp(patched, packed, size) == 0);
    free(patched);
    free(packed);
}

static void check_memo(struct trial *trial, struct recipe *recipe, const char *first, size_t size) {
    static struct memo memo;
    REQUIRE(size > sizeof(uint64_t));
    memo_keep(&memo, recipe, first, size);
    char *message = malloc(size);
    REQUIRE(message);
    for (int repeat = 0; recipe->pattern && repeat < REPEATS; repeat++) {
        vary(&trial->dice, memcpy(message, first, size), size);
        struct recipe *recalled = memo_recall(&memo, message, size);
        if (!recalled)
            continue;
        struct recipe *fresh = recipe_for(trial, message, size);
        REQUIRE(fresh);
        require_same_recipe(recalled, fresh);
        require_same_reply(recalled, &fresh->request);
        recipe_release(fresh);
        recipe_release(recalled);
    }
    free(message);
    memo_clear(&memo);
    REQUIRE(memo.bytes == 0 && !memo.latest && recipe->references == 1);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const char *message = (const char *)data;
    uint64_t seed = 0;
    for (size_t i = 0; i < size; i++)
        seed = 31 * seed + data[i];
    for (size_t i = 0; i < COUNT(devices); i++) {
        struct trial trial = {&devices[i], tuning_for(&devices[i]), dice_from(seed + i)};
        struct recipe *recipe = recipe_for(&trial, message, size);
        if (!recipe)
            break;
        for (uint32_t index = 0; index < recipe->request.step_count; index++)
            require_sound_step(&recipe->request.steps[index]);
        if (recipe->request.command == COMMAND_RUN) {
            check_run(&trial, recipe);
            if (recipe->varies)
                check_phases(&trial, recipe);
            else if (i == seed % COUNT(devices))
                check_memo(&trial, recipe, message, size);
        }
        recipe_release(recipe);
    }
    return 0;
}
