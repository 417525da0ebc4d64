/* This fuzz target takes its input as a request. It decodes, checks, plans and caches the request
 * as the daemon does, for each class of device. */
#include <endian.h>

#include "daemon/ops/ops.h"
#include "daemon/program/fusion.h"
#include "daemon/program/links.h"
#include "daemon/program/plan_cache.h"
#include "proto/printable.h"
#include "proto/reply.h"
#include "proto/unpack.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/request/programs.h"

#define REPEATS 4
#define MAX_WIDE_NUMBERS 64

static const struct gpu_traits devices[] = {{GPU_CLASS_CPU, 8, 1024, 32768, true},
                                            {GPU_CLASS_NVIDIA, 32, 1024, 49152, true},
                                            {GPU_CLASS_OTHER, 16, 256, 32768, false}};

struct fuzz_case {
    const struct gpu_traits *device;
    struct tuning tuning;
    struct dice dice;
};

static void require_refusal(const struct error *error) {
    require_explained(error);
    REQUIRE(is_printable(error->message, strlen(error->message)));
}

/* program_for() returns NULL if the request is refused. */
static struct program *program_for(const struct fuzz_case *fuzz_case, const char *message,
                                   size_t size) {
    struct program *program = program_create();
    struct error error = {0};
    REQUIRE(program);

    if (request_decode(message, size, &program->request, &error)) {
        require_valid_request(&program->request, message, size);
        if (program_check(program, &fuzz_case->tuning, &error) &&
            (program->request.command != COMMAND_RUN ||
             program_plan(program, &fuzz_case->tuning, &error)))
            return program;
    }
    require_refusal(&error);
    program_release(program);
    return NULL;
}

static void check_run(const struct fuzz_case *fuzz_case, const struct program *program) {
    const struct request *request = &program->request;
    for (uint32_t index = 0; index < request->step_count; index++) {
        struct step *step = &request->steps[index];
        for (const struct operand *in = step->inputs; in < step->inputs + OPERATION_MAX_INPUTS;
             in++)
            REQUIRE(!operand_is_inline(in) || in->data_size >= in->layout.span);
        require_valid_plan(program, index, fuzz_case->device);
        if (!program->varies)
            require_valid_sources(program, index);
    }
    require_valid_scratch(program);
    struct reply_writer writer;
    reply_pack_steps(reply_writer_start(&writer, NULL), request, &(struct reply_stats){0});
    REQUIRE(program->reply_bytes <= writer.size && writer.size <= PROTO_MAX_MESSAGE_BYTES);
}

static bool plan_exactly(const struct fuzz_case *fuzz_case, struct program *program,
                         uint32_t index) {
    struct step *step = &program->request.steps[index];
    struct plan *plan = &program->steps[index].plan;
    const struct step bound = *step;
    struct error error = {0};
    if (!links_resolve(&program->request, index, &error) ||
        !ops_check(step, &fuzz_case->tuning, &error)) {
        require_refusal(&error);
        return false;
    }
    require_valid_step(step);
    for (int i = 0; i < OPERATION_MAX_OUTPUTS; i++) {
        const struct layout *now = &step->outputs[i].layout, *most = &bound.outputs[i].layout;
        REQUIRE(now->span <= most->span && now->elements <= most->elements);
        REQUIRE(!now->varying || step->operation->finds_length);
    }
    plan_free(plan);
    REQUIRE(fusion_renew(&program->request, index, &fuzz_case->tuning, &error));
    REQUIRE(program->steps[index].is_fused || ops_plan(step, &fuzz_case->tuning, plan, &error));
    require_valid_plan(program, index, fuzz_case->device);
    require_valid_sources(program, index);
    return true;
}

/* check_phases() invents the lengths that a device would find, and plans the later steps with them.
 */
static void check_phases(struct fuzz_case *fuzz_case, struct program *program) {
    for (uint32_t index = 0; index < program->request.step_count; index++) {
        struct step *step = &program->request.steps[index];
        if (links_have_estimated_length(step) && !plan_exactly(fuzz_case, program, index))
            return;
        if (!step->operation->finds_length)
            continue;
        struct layout *found = &step->outputs[0].layout;
        const uint64_t most = found->shape[0];
        const uint64_t lengths[] = {0, most > 0, below(&fuzz_case->dice, most), most};
        found->shape[0] = lengths[below(&fuzz_case->dice, COUNT(lengths))];
        found->varying = 0;
        REQUIRE(layout_resolve(found, &(struct error){0}));
    }
}

/* vary() changes something that looks like a 64-bit number. Copying another number makes handles
 * and offsets collide. */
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

static void require_same_reply(const struct program *cached, const struct request *request) {
    size_t size = 0;
    const char *kept = plan_cache_reply(cached, &size);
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

static void check_cache(struct fuzz_case *fuzz_case, struct program *program, const char *first,
                        size_t size) {
    static struct plan_cache cache;
    REQUIRE(size > sizeof(uint64_t));
    plan_cache_add(&cache, program, first, size);
    char *message = malloc(size);
    REQUIRE(message);
    for (int repeat = 0; program->pattern && repeat < REPEATS; repeat++) {
        vary(&fuzz_case->dice, memcpy(message, first, size), size);
        struct program *cached = plan_cache_find(&cache, message, size);
        if (!cached)
            continue;
        struct program *fresh = program_for(fuzz_case, message, size);
        REQUIRE(fresh);
        require_same_program(cached, fresh);
        require_same_reply(cached, &fresh->request);
        program_release(fresh);
        program_release(cached);
    }
    free(message);
    plan_cache_clear(&cache);
    REQUIRE(cache.bytes == 0 && !cache.latest && program->references == 1);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const char *message = (const char *)data;
    uint64_t seed = 0;
    for (size_t i = 0; i < size; i++)
        seed = 31 * seed + data[i];
    for (size_t i = 0; i < COUNT(devices); i++) {
        struct fuzz_case fuzz_case = {&devices[i], tuning_for(&devices[i]), dice_from(seed + i)};
        struct program *program = program_for(&fuzz_case, message, size);
        if (!program)
            break;
        for (uint32_t index = 0; index < program->request.step_count; index++)
            require_valid_step(&program->request.steps[index]);
        if (program->request.command == COMMAND_RUN) {
            check_run(&fuzz_case, program);
            if (program->varies)
                check_phases(&fuzz_case, program);
            else if (i == seed % COUNT(devices))
                check_cache(&fuzz_case, program, message, size);
        }
        program_release(program);
    }
    return 0;
}
