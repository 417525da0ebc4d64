/* Decoding requests: valid ones, each kind of mistake, and random mutations. */
#include <locale.h>

#include "daemon/ops/ops.h"
#include "proto/pack.h"
#include "proto/reply.h"
#include "proto/unpack.h"
#include "tests/support/unit.h"

#define HEAD "version 1 id 7 command "
#define RUN "{4 " HEAD "run steps [1 "
#define X "x {3 dtype u32 shape [1 2 data #8 "
#define SCAN_OF(tensor) RUN "{2 operation scan inputs {1 x " tensor
#define SCAN_WITH(options) RUN "{3 operation scan inputs {1 " X "options " options
#define SORT_BY(bits) RUN "{3 operation sort inputs {1 " X "options {1 bits " bits

static const char *const valid[] = {
    "{6 " HEAD "run after 3 stats true steps [2 "
    "{4 operation scan inputs {1 " X "outputs {1 out {3 buffer 9 offset 16 strides [1 3 "
    "options {4 op max axis -1 reverse true initial 4000000000 "
    "{3 operation softmax options {2 temperature 0.5 out_dtype f16 inputs {2 "
    "mask {3 dtype u8 shape [0 data #1 "
    "x {5 dtype f32 shape [2 3 5 pack_axis 0 pack_lanes 4 buffer 8",
    "{4 " HEAD "describe steps [1 {2 operation reduce inputs {1 x {2 dtype i64 shape [2 70000 9",
    "{4 " HEAD "run steps [3 "
    "{3 operation topk options {2 k 70 smallest true inputs {1 "
    "x {3 dtype i16 shape [2 3 9000 buffer 8 "
    "{3 operation histogram options {2 bins 9 tile 100 inputs {1 "
    "x {3 dtype i8 shape [1 7000 buffer 8 "
    "{4 operation sort inputs {2 " X "values {3 dtype bf16 shape [1 2 data #4 "
    "outputs {2 values {0 indices {0 options {2 descending true bits '8:16",
    "{6 " HEAD "write buffer 5 offset 2 data #3",
    "{5 " HEAD "read buffer 5 size 18446744073709551615",
};

static msgpack_sbuffer message;

/* decode() packs the words and decodes them. The text after a quote is one last string. */
static bool decode(const char *words, struct request *request, struct error *error) {
    msgpack_sbuffer_clear(&message);
    const char *quote = strchrnul(words, '\'');
    char *before = strndup(words, (size_t)(quote - words));
    pack_words(&message, before);
    free(before);
    if (*quote) {
        msgpack_packer packer;
        msgpack_packer_init(&packer, &message, msgpack_sbuffer_write);
        pack_string(&packer, quote + 1);
    }
    return request_decode(message.data, message.size, request, error);
}

TEST(steps_are_decoded_by_the_table) {
    struct request request;
    struct error error;
    assert_true(decode(valid[0], &request, &error));
    assert_true(request.id == 7 && request.after == 3 && request.stats);
    assert_int_equal(request.step_count, 2);

    const struct step *scan = &request.steps[0], *softmax = &request.steps[1];
    assert_int_equal(scan->operation->id, OPERATION_SCAN);
    assert_int_equal(scan->inputs[0].data_size, 8);
    assert_memory_equal(scan->inputs[0].data, "\1\1\1\1\1\1\1\1", 8);
    const struct operand *out = &scan->outputs[0];
    assert_true(out->given && !out->has_shape && out->layout.dtype == VKM_NO_DTYPE);
    assert_true(out->buffer == 9 && out->offset == 16 && out->stride_count == 1);
    assert_int_equal(scan->options[OPTION_OP].choice, FOLD_MAX);
    assert_int_equal(scan->options[OPTION_AXIS].integer, -1);
    assert_int_equal(scan->options[OPTION_INITIAL].number.u, 4000000000);
    assert_true(scan->options[OPTION_REVERSE].flag && !scan->options[OPTION_EXCLUSIVE].given);

    const struct layout *x = &softmax->inputs[0].layout;
    assert_true(x->dtype == VKM_F32 && x->ndim == 2 && x->shape[1] == 5 && x->pack_lanes == 4);
    assert_int_equal(softmax->inputs[1].layout.dtype, VKM_U8);
    assert_false(softmax->outputs[0].given);
    assert_true(softmax->options[OPTION_TEMPERATURE].number.f == 0.5);
    request_free(&request);
}

TEST(sorts_are_decoded_by_the_table) {
    struct request request;
    struct error error;
    assert_true(decode(valid[2], &request, &error));
    const struct step *topk = &request.steps[0], *histogram = topk + 1, *sort = topk + 2;
    const struct bit_range *bits = &sort->options[OPTION_BITS].bits;
    assert_true(bits->low == 8 && bits->high == 16 && sort->options[OPTION_DESCENDING].flag);
    assert_int_equal(sort->inputs[1].layout.dtype, VKM_BF16);
    assert_false(sort->outputs[OUTPUT_KEYS].given);
    assert_true(sort->outputs[OUTPUT_INDICES].given && sort->outputs[OUTPUT_VALUES].given);
    assert_true(topk->options[OPTION_K].integer == 70 && topk->options[OPTION_SMALLEST].flag);
    assert_int_equal(histogram->options[OPTION_BINS].integer, 9);
    assert_int_equal(histogram->options[OPTION_TILE].integer, 100);
    request_free(&request);
}

TEST(each_mistake_is_named) {
    const struct {
        const char *words;
        vkm_status status;
        const char *text;
    } cases[] = {
        {"{2 id 7 command hello", VKM_BAD_MESSAGE, "\"version\" is missing"},
        {"{3 id 7 version 2 novel 1", VKM_UNSUPPORTED, "version 2"},
        {"{3 " HEAD "dance", VKM_BAD_ARGUMENT, "unknown command \"dance\""},
        {"{4 " HEAD "hello size 1", VKM_BAD_MESSAGE, "unknown key \"size\""},
        {"{4 " HEAD "hello id 7", VKM_BAD_MESSAGE, "\"id\" is repeated"},
        {"{4 " HEAD "hello 1 1", VKM_BAD_MESSAGE, "must be a string"},
        {"{4 " HEAD "hello after 7", VKM_BAD_ARGUMENT, "own id"},
        {"{4 " HEAD "alloc size -1", VKM_BAD_ARGUMENT, "size must not be negative"},
        {"{4 " HEAD "free buffer 0", VKM_BAD_HANDLE, "buffer is 0"},
        {"{5 " HEAD "write buffer 1 data abc", VKM_BAD_MESSAGE, "data must be bin, not a string"},
        {"{4 " HEAD "run steps [0", VKM_BAD_ARGUMENT, "steps is empty"},
        {"{4 " HEAD "run steps [2 {2 operation copy inputs {1 " X "5", VKM_BAD_MESSAGE,
         "step 1: a step must be a map"},
        {RUN "{2 operation fft inputs {0", VKM_BAD_ARGUMENT, "unknown operation \"fft\""},
        {RUN "{2 operation scan inputs {0", VKM_BAD_ARGUMENT, "input \"x\" is missing"},
        {SCAN_OF("{2 dtype u32 shape [0"), VKM_BAD_MESSAGE, "\"data\" or \"buffer\""},
        {SCAN_OF("{3 dtype u33 shape [0 buffer 1"), VKM_BAD_ARGUMENT, "input x: unknown dtype"},
        {SCAN_OF("{3 dtype u32 shape [1 2.0 buffer 1"), VKM_BAD_MESSAGE, "shape: each entry"},
        {SCAN_OF("{3 dtype u32 shape [9 1 1 1 1 1 1 1 1 1 buffer 1"), VKM_TOO_LARGE, "limit is 8"},
        {SCAN_OF("{4 dtype u32 shape [0 strides [1 1 buffer 1"), VKM_BAD_ARGUMENT, "strides has 1"},
        {SCAN_OF("{4 dtype u32 shape [0 pack_axis 0 buffer 1"), VKM_BAD_MESSAGE, "pack_lanes"},
        {SCAN_OF("{4 dtype u32 shape [0 data #4 buffer 1"), VKM_BAD_MESSAGE, "not both"},
        {SCAN_OF("{4 dtype u32 shape [0 data #4 offset 4"), VKM_BAD_MESSAGE, "offset needs"},
        {SCAN_WITH("{1 log true"), VKM_BAD_ARGUMENT, "unknown option \"log\""},
        {SCAN_WITH("{1 op mean"), VKM_BAD_ARGUMENT, "(known: sum, prod, min, max)"},
        {SCAN_WITH("{1 reverse 1"), VKM_BAD_MESSAGE, "reverse must be a bool"},
        {SCAN_WITH("{1 axis 18446744073709551615"), VKM_BAD_ARGUMENT, "out of range"},
        {SORT_BY("8"), VKM_BAD_MESSAGE, "bits must be a string"},
        {SORT_BY("'8:"), VKM_BAD_ARGUMENT, "LO:HI"},
        {SORT_BY("'8:8"), VKM_BAD_ARGUMENT, "LO below HI"},
        {SORT_BY("'0:65"), VKM_BAD_ARGUMENT, "at most 64"},
        {SORT_BY("'0:4294967304"), VKM_BAD_ARGUMENT, "at most 64"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct request request;
        struct error error;
        assert_false(decode(cases[i].words, &request, &error));
        assert_mentions(error.message, cases[i].text);
        assert_int_equal(error.status, cases[i].status);
        assert_true(request.id == 7 && request.after == 0);
        request_free(&request);
    }
}

static bool check_and_plan(struct request *request, struct error *error) {
    const struct tuning tuning =
        tuning_for(&(struct gpu_traits){GPU_CLASS_NVIDIA, 32, 1024, 48 << 10, true});
    for (uint32_t i = 0; i < request->step_count; i++) {
        struct plan plan;
        if (!ops_check(&request->steps[i], &tuning, error))
            return false;
        assert_true(ops_plan(&request->steps[i], &tuning, &plan, error));
        plan_free(&plan);
    }
    return true;
}

static void assert_error_reply_is_sound(const struct error *error) {
    char bytes[512];
    struct reply_writer measurer, writer;
    reply_pack_error(reply_writer_start(&measurer, NULL), 1, error);
    reply_pack_error(reply_writer_start(&writer, bytes), 1, error);
    assert_int_equal(measurer.size, writer.size);
    msgpack_unpacked parsed;
    assert_true(unpack_message(bytes, writer.size, &parsed, &(struct error){0}));
    assert_false(unpack_is(unpack_find(&parsed.data, "status"), "ok"));
    assert_true(unpack_is(unpack_find(&parsed.data, "message"), error->message));
    assert_in_range(mbstowcs(NULL, error->message, 0), 1, sizeof error->message);
    msgpack_unpacked_destroy(&parsed);
}

/* Each mutant has an allocation of its exact size, so the sanitizer sees a read past its end. */
TEST(mutants_are_refused_or_planned) {
    unsigned planned = 0, refused = 0;
    assert_non_null(setlocale(LC_CTYPE, "C.UTF-8"));
    for (size_t seed = 0; seed < COUNT(valid); seed++) {
        struct request request;
        struct error error;
        assert_true(decode(valid[seed], &request, &error) && check_and_plan(&request, &error));
        request_free(&request);
        for (int round = 0; round < 10000; round++) {
            uint32_t size = draw(20) ? (uint32_t)message.size : 1 + draw((uint32_t)message.size);
            uint8_t *mutant = memcpy(malloc(size), message.data, size);
            for (uint32_t edits = 1 + draw(2); edits > 0; edits--)
                mutant[draw(size)] ^= (uint8_t)(draw(2) ? draw(256) : 1U << draw(8));
            if (request_decode(mutant, size, &request, &error) &&
                check_and_plan(&request, &error)) {
                planned++;
            } else {
                refused++;
                assert_error_reply_is_sound(&error);
            }
            request_free(&request);
            free(mutant);
        }
    }
    assert_true(planned > 1000 && refused > 1000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(steps_are_decoded_by_the_table),
        cmocka_unit_test(sorts_are_decoded_by_the_table),
        cmocka_unit_test(each_mistake_is_named),
        cmocka_unit_test(mutants_are_refused_or_planned),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
