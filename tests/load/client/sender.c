#include "tests/load/client/sender.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* An input is a window into random values, which starts at one of this many places. */
#define STARTS 16384
/* A job that takes this long is lost. */
#define PATIENCE_MS 60000
#define WIDEST sizeof(uint64_t)

/* All the integer types read the same random bits. */
enum { INTEGERS, SINGLES, DOUBLES, SOURCE_COUNT };

struct source {
    char *values;
    vkm_buffer *resident; /* has the same values */
};

/* A slot holds one job in flight. */
struct slot {
    vkm_job *job;
    struct form form;
    unsigned proves; /* the jobs that a right result vouches for, or 0 if there is no result */
    void *result, *expected;
};

struct sender {
    struct sender_settings settings;
    struct counts *counts;
    struct random random;
    vkm_client *client;
    bool has_f64;
    struct source sources[SOURCE_COUNT];
    uint64_t start; /* of the latest window */
    /* All tasks use the same two buffers, so a job that runs out of order spoils a result. */
    vkm_buffer *resident, *shared;
    unsigned oldest, in_flight;
    struct slot slots[];
};

static _Noreturn void fail(_Atomic uint64_t *count, const struct form *form, const char *cause) {
    static const char *const operations[] = {"scan",    "running max", "sum",    "argmax",
                                             "softmax", "add",         "triple", "sort"};
    static const char *const routes[] = {
        "ordinary",       "ordinary in place",    "from resident",
        "to resident",    "resident to resident", "resident in place",
        "shared in place"};
    ++*count;
    fputs("vkmill-soak-client: ", stderr);
    if (form)
        fprintf(stderr, "%s of %" PRIu64 " %s, %s, moved by %s: ", operations[form->task.operation],
                form->task.length, vkm_dtype_name(form->task.dtype), routes[form->route],
                form->moves_by_map ? "map" : "copy");
    fprintf(stderr, "%s\n", cause);
    _Exit(EXIT_FAILURE);
}

static void check(struct counts *counts, const struct form *form, vkm_status status) {
    if (status != VKM_OK)
        fail(&counts->errors, form, status == VKM_PENDING ? "no answer" : vkm_last_error());
}

static void *allocate(struct counts *counts, uint64_t bytes) {
    void *memory = calloc(1, bytes);
    if (!memory)
        fail(&counts->errors, NULL, "no memory");
    return memory;
}

static void make_source(struct sender *sender, struct source *source, vkm_dtype dtype) {
    uint64_t count = sender->settings.longest + STARTS, bytes = count * vkm_dtype_size(dtype);
    source->values = allocate(sender->counts, bytes);
    answers_fill(dtype, source->values, count, &sender->random);
    if (sender->settings.routes > FROM_RESIDENT) {
        check(sender->counts, NULL, vkm_buffer_alloc(sender->client, bytes, &source->resident));
        check(sender->counts, NULL, vkm_buffer_write(source->resident, 0, source->values, bytes));
    }
}

struct sender *sender_open(struct sender_settings settings, struct counts *counts) {
    struct sender *sender = allocate(counts, sizeof *sender + settings.depth * sizeof(struct slot));
    *sender = (struct sender){.settings = settings, .counts = counts, .random = {settings.seed}};
    sender->random.state = random_bits(&sender->random);
    check(counts, NULL, vkm_connect(NULL, &sender->client));
    vkm_arg *facts;
    check(counts, NULL, vkm_query(sender->client, "status", &facts));
    const vkm_arg *has_f64 = vkm_arg_find(facts, "device.has_f64");
    sender->has_f64 = has_f64 && has_f64->value.u;
    vkm_facts_free(facts);

    make_source(sender, &sender->sources[INTEGERS], VKM_U64);
    make_source(sender, &sender->sources[SINGLES], VKM_F32);
    make_source(sender, &sender->sources[DOUBLES], VKM_F64);
    uint64_t bytes = settings.longest * WIDEST;
    if (settings.routes > TO_RESIDENT)
        check(counts, NULL, vkm_buffer_alloc(sender->client, bytes, &sender->resident));
    if (settings.routes > SHARED_IN_PLACE)
        check(counts, NULL, vkm_buffer_alloc_shared(sender->client, bytes, &sender->shared));
    for (unsigned i = 0; i < settings.depth; i++) {
        sender->slots[i].result = allocate(counts, bytes);
        sender->slots[i].expected = allocate(counts, bytes);
    }
    return sender;
}

void sender_close(struct sender *sender) {
    sender_drain(sender);
    vkm_close(sender->client);
    for (int i = 0; i < SOURCE_COUNT; i++)
        free(sender->sources[i].values);
    for (unsigned i = 0; i < sender->settings.depth; i++) {
        free(sender->slots[i].result);
        free(sender->slots[i].expected);
    }
    free(sender);
}

static bool is_in_place(enum route route) {
    return route == ORDINARY_IN_PLACE || route == RESIDENT_IN_PLACE || route == SHARED_IN_PLACE;
}

bool sender_takes(const struct sender *sender, struct form form) {
    const struct task task = form.task;
    return task_is_checkable(task) && (!is_in_place(form.route) || task_result(task).ndim) &&
           (sender->has_f64 || task.operation != SOFTMAX || task.dtype != VKM_F64);
}

/* ---- Jobs in flight ---- */

static void collect(struct sender *sender) {
    const struct slot *slot = &sender->slots[sender->oldest];
    struct counts *counts = sender->counts;
    check(counts, &slot->form, vkm_wait(slot->job, PATIENCE_MS));
    vkm_job_free(slot->job);
    if (slot->proves && !answers_agree(slot->form.task, slot->expected, slot->result))
        fail(&counts->wrong, &slot->form, "the result is wrong");
    counts->right += slot->proves;
    sender->oldest = sender->oldest + 1 < sender->settings.depth ? sender->oldest + 1 : 0;
    sender->in_flight--;
}

void sender_drain(struct sender *sender) {
    while (sender->in_flight)
        collect(sender);
}

/* next_slot() returns the slot for a job that the caller then submits. */
static struct slot *next_slot(struct sender *sender, struct form form) {
    if (sender->in_flight == sender->settings.depth)
        collect(sender);
    unsigned index = sender->oldest + sender->in_flight++, depth = sender->settings.depth;
    struct slot *slot = &sender->slots[index < depth ? index : index - depth];
    slot->form = form;
    slot->proves = 0;
    return slot;
}

static void submit(struct sender *sender, struct slot *slot, vkm_step step) {
    check(sender->counts, &slot->form, vkm_submit(sender->client, &step, 1, NULL, &slot->job));
}

static void submit_move(struct sender *sender, struct slot *slot, const vkm_tensor *from,
                        vkm_tensor *to) {
    const vkm_arg out = vkm_output("out", to);
    const vkm_step map = {
        "map", VKM_ARGS(vkm_input("a", from), out, vkm_text("op", "mul"), vkm_int("scalar", 1))};
    const vkm_step copy = {"copy", VKM_ARGS(vkm_input("x", from), out)};
    submit(sender, slot, slot->form.moves_by_map ? map : copy);
}

static void submit_task(struct sender *sender, struct slot *slot, const vkm_tensor *a,
                        const vkm_tensor *b, vkm_tensor *out) {
    static const struct {
        const char *name, *input, *output, *op;
    } operations[] = {
        [SCAN] = {"scan", "x", "out"},         [RUNNING_MAX] = {"scan", "x", "out", "max"},
        [SUM] = {"reduce", "x", "out"},        [ARGMAX] = {"reduce", "x", "out", "argmax"},
        [SOFTMAX] = {"softmax", "x", "out"},   [ADD] = {"map", "a", "out", "add"},
        [TRIPLE] = {"map", "a", "out", "mul"}, [SORT] = {"sort", "x", "keys"},
    };
    const enum operation operation = slot->form.task.operation;
    vkm_arg args[5] = {vkm_input(operations[operation].input, a),
                       vkm_output(operations[operation].output, out)};
    if (operations[operation].op)
        args[2] = vkm_text("op", operations[operation].op);
    if (operation == ADD || operation == TRIPLE)
        args[3] = operation == ADD ? vkm_input("b", b) : vkm_int("scalar", 3);
    submit(sender, slot, (vkm_step){operations[operation].name, args});
}

/* ---- Tasks ---- */

/* A window is the same input in ordinary memory and in the memory that the route reads. */
struct window {
    const void *values;
    vkm_tensor tensor;
};

static vkm_tensor in_buffer(vkm_tensor tensor, vkm_buffer *buffer, uint64_t offset) {
    tensor.data = NULL;
    tensor.buffer = buffer;
    tensor.offset = offset;
    return tensor;
}

/* The windows' starts only ever move on, so a start returns after hundreds of jobs at the soonest,
 * and then seldom for the same form. */
static struct window next_window(struct sender *sender, struct form form, bool is_resident) {
    const struct task task = form.task;
    const struct source *source = &sender->sources[task.dtype == VKM_F32   ? SINGLES
                                                   : task.dtype == VKM_F64 ? DOUBLES
                                                                           : INTEGERS];
    sender->start = (sender->start + 4 * (1 + random_bits(&sender->random) % 4)) % STARTS;
    uint64_t offset = (sender->start + form.is_unaligned) * vkm_dtype_size(task.dtype);
    const vkm_tensor tensor = vkm_vector(task.dtype, source->values + offset, task.length);
    return (struct window){tensor.data,
                           is_resident ? in_buffer(tensor, source->resident, offset) : tensor};
}

void sender_send(struct sender *sender, struct form form) {
    const struct task task = form.task;
    const enum route route = form.route;
    bool reads_resident =
        route == FROM_RESIDENT || route == RESIDENT_TO_RESIDENT || route == RESIDENT_IN_PLACE;
    const struct window a = next_window(sender, form, reads_resident);
    const struct window b = task.operation == ADD ? next_window(sender, form, reads_resident) : a;
    vkm_tensor out = task_result(task);
    vkm_tensor held =
        in_buffer(out, route == SHARED_IN_PLACE ? sender->shared : sender->resident, 0);
    bool is_held = route >= TO_RESIDENT, is_loaded = is_held && is_in_place(route);
    if (is_loaded)
        submit_move(sender, next_slot(sender, form), &a.tensor, &held);
    if (is_held)
        submit_task(sender, next_slot(sender, form), is_loaded ? &held : &a.tensor, &b.tensor,
                    &held);

    struct slot *slot = next_slot(sender, form);
    slot->proves = 1 + is_held + is_loaded;
    out.data = slot->result;
    if (route == ORDINARY_IN_PLACE)
        memcpy(out.data, a.values, task.length * vkm_dtype_size(task.dtype));
    if (is_held)
        submit_move(sender, slot, &held, &out);
    else
        submit_task(sender, slot, route == ORDINARY_IN_PLACE ? &out : &a.tensor, &b.tensor, &out);
    answers_expect(task, a.values, b.values, slot->expected);
}
