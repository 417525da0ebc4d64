#include "client/cli/job/overwrite.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "client/cli/files/destination.h"

static bool is_stream(const struct input *input) {
    struct stat status;
    return path_is_standard(input->path) ||
           (input_stat(input, &status) && S_ISFIFO(status.st_mode));
}

/* A command that fails leaves its pipe empty, and a forgotten input is an empty standard input. */
static bool is_empty_by_accident(const struct input *input, const struct array *array) {
    /* A .npy file, whose data follows a header, says by its shape that it is empty. */
    bool is_asked_for = input->given.has_shape || (array->from_text ? input->format == FORMAT_TEXT
                                                                    : array->data != array->block);
    return is_stream(input) && !array->layout.elements && !is_asked_for;
}

/* True if the array's first line is one of the text's lines. A NUL ends a line of UTF-16. */
static bool has_first_line(const char *text, size_t size, const struct array *array) {
    const char *line = array->first_line, *end = text + size;
    size_t length = strlen(line);
    bool is_cut = length == sizeof array->first_line - 1;
    for (const char *at = text; length && (at = memmem(at, (size_t)(end - at), line, length));
         at++) {
        if ((at == text || strchr("\r\n", at[-1])) &&
            (is_cut || at + length == end || strchr("\r\n", at[length])))
            return true;
    }
    return false;
}

/* True if the array was read from the file at `path`. A pipe does not name its source, and filters
 * such as tail, grep and sort drop or move rows. So the file counts as the source if it has the
 * pipe's first line anywhere. */
static bool came_from(const struct input *input, const struct array *array, const char *path,
                      const struct stat *status) {
    struct stat source;
    if (input_stat(input, &source) && S_ISREG(source.st_mode))
        return same_file(&source, status);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    size_t size = (size_t)status->st_size;
    char *text = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
    close(fd);
    if (text == MAP_FAILED)
        return false;
    bool is_source = has_first_line(text, size, array);
    munmap(text, size);
    return is_source;
}

static bool refuse_empty(const struct arguments *arguments, size_t index, const struct array *array,
                         const char *kept) {
    return FAIL_REPORTING(
        "%s has no numbers, so %s is left as it is; if empty input is meant, give --%s%s",
        input_name(&arguments->inputs[index]), kept, input_prefix(arguments->operation, index).text,
        array->from_text ? "format text" : "shape 0");
}

bool overwrite_check(const struct arguments *arguments, size_t index, const struct array *array) {
    const struct input *input = &arguments->inputs[index];
    bool is_empty = is_empty_by_accident(input, array);
    if (!arguments->operation)
        return !is_empty || refuse_empty(arguments, index, array, "the name");
    for (size_t i = 0; i < OPERATION_MAX_OUTPUTS; i++) {
        const struct output *output = &arguments->outputs[i];
        struct destination old;
        bool is_named = path_array_name(output->path);
        if (is_named && is_empty)
            return refuse_empty(arguments, index, array, output->path);
        if (!output->name || is_named || !destination_find(output->path, &old) ||
            old.kind != DESTINATION_FILE || !old.exists || !old.status.st_size)
            continue;
        if (is_empty)
            return refuse_empty(arguments, index, array, output->path);
        if (array->is_one_column && came_from(input, array, output->path, &old.status))
            return FAIL_REPORTING(
                "%s: one column would replace the table that it came from; write to another file",
                output->path);
    }
    return true;
}
