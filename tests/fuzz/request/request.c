/* This fuzz target takes its input as a request. It decodes, checks and plans the request as the
 * daemon does, for each class of device. After a `prepare`, it makes up runs of that program. */
#include "daemon/ops/ops.h"
#include "daemon/program/fusion.h"
#include "daemon/program/links.h"
#include "daemon/program/plan_cache.h"
#include "proto/prepared.h"
#include "proto/printable.h"
#include "proto/reply.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/request/programs.h"

#define REPEATS 8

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
static struct program *program_for(const struct fuzz_case *fuzz_case,
                                   const struct program_table *table, const char *message,
                                   size_t size) {
    struct program *program = program_create();
    struct error error = {0};
    REQUIRE(program);

    if (request_decode(message, size, &program->request, &error) &&
        (!program->request.is_prepared || program_table_expand(table, &program->request, &error))) {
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

struct run_message {
    struct prepared_run run;
    struct prepared_operand operands[PROTO_MAX_PROGRAM_OPERANDS];
};

/* vary() moves one operand. Taking another's place makes operands start together or overlap. */
static void vary(struct dice *dice, struct prepared_operand *operands, uint32_t count) {
    struct prepared_operand *moved = &operands[below(dice, count)];
    *moved = operands[below(dice, count)];
    const uint64_t shifts[] = {0, 0, UINT64_C(1) << below(dice, 18),
                               -(UINT64_C(1) << below(dice, 18))};
    moved->offset += shifts[below(dice, COUNT(shifts))];
    moved->buffer -= below(dice, 4) == 0;
}

/* Any plan that the cache gives a run must be the one that the run would have got by itself. */
static void check_prepared(struct fuzz_case *fuzz_case, const struct request *prepare) {
    struct plan_cache cache;
    plan_cache_init(&cache);
    struct program_table table = {.cache = &cache};
    REQUIRE(program_table_set(&table, prepare, UNREAD_ERROR));
    struct run_message message = {{.mark = PREPARED_MARK, .program = prepare->program, .id = 1},
                                  {{0}}};
    const uint32_t count = prepare->operand_count;
    const size_t size = sizeof message.run + count * sizeof *message.operands;
    for (int repeat = 0; repeat < REPEATS; repeat++) {
        for (uint32_t i = 0; repeat % 2 == 0 && i < count; i++)
            message.operands[i] = (struct prepared_operand){i + 1, 0};
        if (repeat > 0 && count)
            vary(&fuzz_case->dice, message.operands, count);
        struct request run;
        REQUIRE(request_decode(&message, size, &run, UNREAD_ERROR));
        struct program *cached = program_table_find_plan(&table, &run, &(struct buffer_table){0});
        struct program *fresh = program_for(fuzz_case, &table, (const char *)&message, size);
        if (cached) {
            REQUIRE(fresh);
            require_same_program(cached, fresh);
            program_release(cached);
        } else if (fresh) {
            check_run(fuzz_case, fresh);
            program_table_keep_plan(&table, fresh);
        }
        if (fresh)
            program_release(fresh);
    }
    program_table_clear(&table);
    REQUIRE(cache.source_bytes == 0 && cache.plan_bytes == 0 && TAILQ_EMPTY(&cache.planned));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const char *message = (const char *)data;
    uint64_t seed = 0;
    for (size_t i = 0; i < size; i++)
        seed = 31 * seed + data[i];
    for (size_t i = 0; i < COUNT(devices); i++) {
        struct fuzz_case fuzz_case = {&devices[i], tuning_for(&devices[i]), dice_from(seed + i)};
        struct program *program =
            program_for(&fuzz_case, &(struct program_table){0}, message, size);
        if (!program)
            break;
        for (uint32_t index = 0; index < program->request.step_count; index++)
            require_valid_step(&program->request.steps[index]);
        if (program->request.command == COMMAND_RUN) {
            check_run(&fuzz_case, program);
            if (program->varies)
                check_phases(&fuzz_case, program);
        } else if (program->request.command == COMMAND_PREPARE && i == seed % COUNT(devices)) {
            check_prepared(&fuzz_case, &program->request);
        }
        program_release(program);
    }
    return 0;
}
