#include "client/cli/admin/named.h"

#include <inttypes.h>
#include <string.h>

#include "client/cli/files/output.h"
#include "client/cli/job/operand.h"
#include "client/cli/session.h"
#include "client/facts.h"
#include "proto/dtype.h"

/* The context of each command's session. */
struct work {
    const struct arguments *arguments;
    struct array array;
};

static enum exit_status put(vkm_client *client, void *context) {
    struct work *work = context;
    const struct input *input = &work->arguments->inputs[0];
    const char *name = work->arguments->names[0];
    vkm_buffer *buffer = NULL;
    enum exit_status opened =
        input_array_name(input) ? operand_open(client, input, &work->array, &buffer) : EXIT_DONE;
    if (opened != EXIT_DONE)
        return opened;
    vkm_tensor tensor = operand_tensor(&work->array, buffer);
    return session_outcome(operand_publish(client, name, &tensor), name);
}

enum exit_status named_put(const struct arguments *arguments) {
    struct array arrays[OPERATION_MAX_INPUTS] = {0};
    bool is_file = !input_array_name(&arguments->inputs[0]);
    enum exit_status status =
        operand_read(arguments, arrays)
            ? session_run(arguments->address, is_file, put, &(struct work){arguments, arrays[0]})
            : EXIT_FAILED;
    operand_free(arrays);
    return status;
}

static enum exit_status get(vkm_client *client, void *context) {
    struct work *work = context;
    struct array *array = &work->array;
    const struct output *output = &work->arguments->outputs[0];
    const char *name = work->arguments->names[0];
    vkm_buffer *buffer = NULL;
    struct error error;
    array_free(array);
    enum exit_status opened = operand_open_name(client, name, array, &buffer);
    if (opened != EXIT_DONE)
        return opened;
    const char *new_name = path_array_name(output->path);
    if (new_name) {
        vkm_tensor tensor = operand_tensor(array, buffer);
        return session_outcome(operand_publish(client, new_name, &tensor), new_name);
    }
    if (!output_check_type(output->format, array->layout.dtype, "", &error) ||
        !array_allocate(array, &error))
        return EXIT_REPORTING("%s: %s", output_name(output->path), error.message);
    return session_outcome(vkm_buffer_read(buffer, 0, array->data, array->layout.span), name);
}

enum exit_status named_get(const struct arguments *arguments) {
    struct work work = {.arguments = arguments};
    enum exit_status status = session_run(arguments->address, false, get, &work);
    const struct array *arrays[OPERATION_MAX_OUTPUTS] = {work.array.data ? &work.array : NULL};
    if (status == EXIT_DONE && !operand_write(arguments, arrays))
        status = EXIT_FAILED;
    array_free(&work.array);
    return status;
}

/* One entry of the reply to "list". */
struct entry {
    const char *name;
    const char *dtype; /* NULL if it was published without one */
    uint64_t size;
    uint64_t shape[VKM_MAX_DIMS];
    unsigned ndim;
};

/* take_entry() reads the facts that start with "names.INDEX.", which are adjacent, and moves *facts
 * past them. */
static struct entry take_entry(const vkm_arg **facts, size_t index) {
    struct entry entry = {0};
    const struct short_text prefix = short_text("names.%zu.", index);
    while ((*facts)->kind != VKM_ARG_END && !fact_starts_with(*facts, prefix.text))
        ++*facts;
    for (; fact_starts_with(*facts, prefix.text); ++*facts) {
        const vkm_arg *fact = *facts;
        const char *key = fact->name + strlen(prefix.text);
        if (strcmp(key, "name") == 0 && fact->kind == VKM_ARG_TEXT)
            entry.name = fact->value.text;
        else if (strcmp(key, "dtype") == 0 && fact->kind == VKM_ARG_TEXT)
            entry.dtype = fact->value.text;
        else if (strcmp(key, "size") == 0)
            entry.size = fact->value.u;
        else if (strncmp(key, "shape.", strlen("shape.")) == 0 && entry.ndim < VKM_MAX_DIMS)
            entry.shape[entry.ndim++] = fact->value.u;
    }
    return entry;
}

/* A buffer with no type is listed as it would be opened: as a vector of u8. */
static void print_entry(struct entry entry) {
    if (!entry.dtype)
        entry = (struct entry){entry.name, dtype_name(VKM_U8), entry.size, {entry.size}, 1};
    printf("%s\t%s\t%s", fact_shown(entry.name).text, fact_shown(entry.dtype).text,
           entry.ndim ? "" : "[]");
    for (unsigned axis = 0; axis < entry.ndim; axis++)
        printf("%s%" PRIu64, axis ? "," : "", entry.shape[axis]);
    printf("\t%" PRIu64 "\n", entry.size);
}

static enum exit_status list(vkm_client *client, void *context) {
    (void)context;
    vkm_arg *facts = NULL;
    vkm_status status = client ? vkm_query(client, "list", &facts) : VKM_OK;
    const vkm_arg *next = facts;
    for (size_t index = 0; next && next->kind != VKM_ARG_END; index++) {
        struct entry entry = take_entry(&next, index);
        if (entry.name)
            print_entry(entry);
    }
    vkm_facts_free(facts);
    return session_outcome(status, NULL);
}

enum exit_status named_list(const struct arguments *arguments) {
    return session_run(arguments->address, false, list, NULL);
}

/* Like rm(1), remove_names() goes on past a name that is missing. */
static enum exit_status remove_names(vkm_client *client, void *context) {
    const struct arguments *arguments = ((struct work *)context)->arguments;
    enum exit_status result = EXIT_DONE;
    for (size_t i = 0; i < arguments->name_count && result != EXIT_NO_DAEMON; i++) {
        const char *name = arguments->names[i];
        enum exit_status status =
            operand_outcome(client, client ? vkm_remove_named(client, name) : VKM_NOT_FOUND, name);
        if (status != EXIT_DONE)
            result = status;
    }
    return result;
}

enum exit_status named_remove(const struct arguments *arguments) {
    return session_run(arguments->address, false, remove_names,
                       &(struct work){.arguments = arguments});
}
