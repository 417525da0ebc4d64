/* Jobs that recur, which the library prepares by itself and then sends in the short form. */
#include <pthread.h>

#include "tests/library/support/support.h"

/* A job is sent in the short form by this many runs, once staging has grown. */
#define RUNS 6

static void a_job_is_prepared_only_if_it_recurs(void **state) {
    vkm_client *client = *state;
    vkm_tensor x = resident_vector(client, 3);
    await_status(client, "user.program_bytes", 0);
    assert_ok(vkm_scan(client, &x, &x, VKM_ARGS(vkm_uint("initial", 1))));
    assert_int_equal(status_number(client, "user.program_bytes"), 0);
    assert_ok(vkm_scan(client, &x, &x, VKM_ARGS(vkm_uint("initial", 1))));
    assert_int_not_equal(status_number(client, "user.program_bytes"), 0);
    assert_int_equal(status_number(client, "user.plan_bytes"), 0);
    assert_ok(vkm_scan(client, &x, &x, VKM_ARGS(vkm_uint("initial", 1))));
    assert_int_not_equal(status_number(client, "user.plan_bytes"), 0);
    uint32_t sums[3];
    assert_ok(vkm_buffer_read(x.buffer, 0, sums, sizeof sums));
    assert_numbers(sums, 3, 6, 10);
    vkm_buffer_free(x.buffer);
}

static void a_repeat_sees_whatever_has_changed(void **state) {
    char fold[] = "max";
    for (uint32_t run = 0; run < 4 * RUNS; run++) {
        const bool is_max = run % 2, is_in_place = run / 2 % 2;
        uint32_t values[] = {run + 5, run, run + 9}, others[3];
        vkm_tensor x = vkm_vector(VKM_U32, values, 3);
        vkm_tensor out = vkm_vector(VKM_U32, is_in_place ? values : others, 3);
        memcpy(fold, is_max ? "max" : "min", sizeof fold);
        assert_ok(vkm_scan(*state, &x, &out, VKM_ARGS(vkm_text("op", fold))));
        assert_numbers(out.data, run + 5, is_max ? run + 5 : run, is_max ? run + 9 : run);
    }
}

static void a_repeat_takes_the_options_of_a_job(void **state) {
    vkm_client *client = *state;
    vkm_tensor x = resident_vector(client, 3);
    const vkm_step *step = &STEP("scan", &x, &x);
    for (int run = 0; run < RUNS; run++) {
        vkm_job *job = NULL;
        assert_ok(vkm_submit(client, step, 1,
                             VKM_ARGS(vkm_bool("stats", run % 2), vkm_int("priority", -4)), &job));
        assert_ok(vkm_wait(job, TIMEOUT_MS));
        assert_int_equal(vkm_arg_find(vkm_job_stats(job), "batch_jobs") != NULL, run % 2);
        vkm_job_free(job);
    }
    assert_fails(vkm_run(client, step, 1, VKM_ARGS(vkm_uint("deadline_us", 0))), VKM_EXPIRED, "");
    const vkm_arg bad[] = {
        vkm_int("priority", 5),     vkm_int("priority", 65536), vkm_uint("priority", UINT64_MAX),
        vkm_int("deadline_us", -1), vkm_int("stats", 1),        vkm_int("urgency", 1)};
    for (size_t i = 0; i < LENGTH_OF(bad); i++) {
        assert_int_not_equal(vkm_run(client, step, 1, VKM_ARGS(bad[i])), VKM_OK);
        assert_non_null(strstr(vkm_last_error(), bad[i].name));
    }
    vkm_buffer_free(x.buffer);
}

static void a_bad_job_is_refused_every_time(void **state) {
    vkm_tensor x = resident_vector(*state, 3);
    for (int run = 0; run < RUNS; run++)
        assert_fails(vkm_scan(*state, &x, &x, VKM_ARGS(vkm_int("axis", 2))), VKM_BAD_ARGUMENT,
                     "axis");
    vkm_buffer_free(x.buffer);
}

/* Each of these differs from a prepared job in one thing that the checks read. */
static void a_repeat_is_checked_like_any_job(void **state) {
    vkm_client *client = *state, *other = new_client();
    uint32_t memory[8] = {1, 2, 3};
    vkm_tensor on_host = vkm_vector(VKM_U32, memory, 3), apart = vkm_vector(VKM_U32, memory + 4, 3);
    vkm_tensor resident = resident_vector(client, 3), foreign = resident_vector(other, 3);
    for (int run = 0; run < RUNS; run++) {
        assert_ok(vkm_scan(client, &on_host, &apart, NULL));
        assert_ok(vkm_scan(client, &on_host, &resident, NULL));
    }
    vkm_tensor bad[] = {apart, apart, apart, apart, apart, apart, resident, resident, foreign};
    bad[0].data = memory + 2;
    bad[1].data = NULL;
    bad[2].offset = 4;
    bad[3].strides[0] = 2;
    bad[4].reserved[3] = 1;
    bad[5].flags = VKM_TENSOR_NEW;
    bad[6].offset = 4;
    bad[7].data = memory + 4;
    const char *const words[] = {"overlaps", "NULL",   "offset", "STRIDED",       "reserved",
                                 "declare",  "past a", "both",   "another client"};
    for (size_t i = 0; i < LENGTH_OF(bad); i++)
        assert_fails(vkm_scan(client, &on_host, &bad[i], NULL),
                     bad[i].buffer == foreign.buffer ? VKM_BAD_HANDLE : VKM_BAD_ARGUMENT, words[i]);
    assert_numbers(memory, 1, 2, 3, 0, 1, 3, 6, 0);
    vkm_buffer_free(resident.buffer);
    vkm_close(other);
}

/* The last step reads the first one's result, the second's, or an array that neither writes. */
static void a_repeated_chain_keeps_its_own_links(void **state) {
    for (uint32_t run = 0; run < 4 * RUNS; run++) {
        uint32_t memory[][3] = {{run, 1, 2}, {0}, {7, 7, 7}, {0}};
        vkm_tensor x = vkm_vector(VKM_U32, memory[0], 3), out = vkm_vector(VKM_U32, memory[3], 3);
        vkm_tensor first = vkm_vector(VKM_U32, memory[1], 3), second = vkm_intermediate();
        vkm_tensor same = vkm_vector(VKM_U32, memory[1 + run % 2], 3);
        vkm_tensor view = vkm_view(run % 2 ? &first : &second, 1, (uint64_t[]){3});
        const vkm_step steps[] = {STEP("scan", &x, &first), STEP("scan", &first, &second),
                                  STEP("scan", &second, &out),
                                  STEP("scan", run % 4 < 2 ? &same : &view, &out)};
        assert_ok(vkm_run(*state, steps, LENGTH_OF(steps), NULL));
        const uint32_t totals[] = {3 * run + 4, 21, 6 * run + 5, 3 * run + 4};
        assert_int_equal(memory[3][2], totals[run % 4]);
    }
}

static void a_repeat_follows_strides_in_new_memory(void **state) {
    uint32_t memory[2 * RUNS + 6];
    for (uint32_t run = 0; run < 2 * RUNS; run++) {
        uint32_t sums[3];
        for (uint32_t i = 0; i < LENGTH_OF(memory); i++)
            memory[i] = i;
        vkm_tensor x = vkm_vector(VKM_U32, memory + run, 3), out = vkm_vector(VKM_U32, sums, 3);
        x.flags = VKM_TENSOR_STRIDED;
        x.strides[0] = run % 2 ? 2 : 0;
        assert_ok(vkm_scan(*state, &x, &out, NULL));
        assert_int_equal(sums[2], 3 * run + 3 * x.strides[0]);
    }
}

static void a_repeat_finds_its_own_length(void **state) {
    for (uint32_t run = 0; run < RUNS; run++) {
        uint32_t kept[3] = {0};
        vkm_tensor x = NUMBERS(run % 2, 7, 0), out = vkm_vector(VKM_U32, kept, 3);
        const vkm_step step = STEP("compact", &x, &out, vkm_input("mask", &x));
        assert_ok(vkm_run(*state, &step, 1, NULL));
        assert_int_equal(out.shape[0], 1 + run % 2);
        assert_int_equal(kept[run % 2], 7);
    }
}

enum { THREADS = 2, DEPTH = 96, ROUNDS = 3, PROGRAMS_EACH = 64 * DEPTH };

struct filler {
    vkm_client *client;
    uint32_t first;
    bool is_right;
};

/* Each program fills one element with a value of its own, and runs ROUNDS times. */
static void *fill_with_many_programs(void *argument) {
    struct filler *filler = argument;
    vkm_tensor out = {.dtype = VKM_U32, .ndim = 1, .shape = {1}};
    bool ok = vkm_buffer_alloc(filler->client, DEPTH * sizeof(uint32_t), &out.buffer) == VKM_OK;
    for (uint32_t turn = 0; ok && turn < ROUNDS * PROGRAMS_EACH / DEPTH; turn++) {
        const uint32_t first = filler->first + turn / ROUNDS * DEPTH;
        uint32_t values[DEPTH];
        for (uint32_t i = 0; ok && i < DEPTH; i++) {
            out.offset = (i + turn) % DEPTH * sizeof(uint32_t);
            const vkm_step step = {"fill", VKM_ARGS(vkm_output("out", &out), vkm_uint("length", 1),
                                                    vkm_text("out_dtype", "u32"),
                                                    vkm_uint("value", first + i))};
            vkm_job *job = NULL;
            ok = vkm_submit(filler->client, &step, 1, NULL, &job) == VKM_OK;
            vkm_job_free(job);
        }
        ok = ok && vkm_buffer_read(out.buffer, 0, values, sizeof values) == VKM_OK;
        for (uint32_t i = 0; ok && i < DEPTH; i++)
            ok = values[(i + turn) % DEPTH] == first + i;
    }
    vkm_buffer_free(out.buffer);
    filler->is_right = ok;
    return NULL;
}

static void numbers_are_reused_when_programs_outnumber_them(void **state) {
    pthread_t threads[THREADS];
    struct filler fillers[THREADS];
    for (uint32_t i = 0; i < THREADS; i++) {
        fillers[i] = (struct filler){*state, 1 + i * PROGRAMS_EACH, false};
        assert_int_equal(pthread_create(&threads[i], NULL, fill_with_many_programs, &fillers[i]),
                         0);
    }
    for (uint32_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    for (uint32_t i = 0; i < THREADS; i++)
        assert_true(fillers[i].is_right);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        client_test(a_job_is_prepared_only_if_it_recurs),
        client_test(a_repeat_sees_whatever_has_changed),
        client_test(a_repeat_takes_the_options_of_a_job),
        client_test(a_bad_job_is_refused_every_time),
        client_test(a_repeat_is_checked_like_any_job),
        client_test(a_repeated_chain_keeps_its_own_links),
        client_test(a_repeat_follows_strides_in_new_memory),
        client_test(a_repeat_finds_its_own_length),
    };
    const struct CMUnitTest long_tests[] = {
        client_test(numbers_are_reused_when_programs_outnumber_them)};
    return cmocka_run_group_tests(long_tests, NULL, NULL) || run_through_both_transports(tests);
}
