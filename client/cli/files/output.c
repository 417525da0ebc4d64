#include "client/cli/files/output.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "client/cli/files/destination.h"
#include "client/cli/files/npy.h"
#include "client/cli/files/number.h"
#include "client/cli/files/text/words.h"
#include "proto/containers.h"
#include "proto/dtype.h"

/* The paths of the temporary files that are not yet renamed, which a fatal signal removes. */
static char temporaries[OUTPUT_MAX_FILES][PATH_MAX];

static void remove_temporaries(void) {
    for (size_t i = 0; i < OUTPUT_MAX_FILES; i++) {
        if (temporaries[i][0])
            unlink(temporaries[i]);
        temporaries[i][0] = '\0';
    }
}

static void remove_and_die(int signal_number) {
    remove_temporaries();
    raise(signal_number);
}

static void remove_temporaries_on_signals(void) {
    static const int fatal[] = {SIGHUP, SIGINT, SIGPIPE, SIGTERM};
    struct sigaction action = {.sa_handler = remove_and_die, .sa_flags = SA_RESETHAND};
    for (size_t i = 0; i < COUNT(fatal); i++) {
        struct sigaction old;
        if (sigaction(fatal[i], NULL, &old) == 0 && old.sa_handler != SIG_IGN)
            sigaction(fatal[i], &action, NULL);
    }
    /* A limit on file size then shows as a failed write. */
    signal(SIGXFSZ, SIG_IGN);
}

static bool fail_write(struct error *error) {
    return FAIL(error, VKM_FAILED, "cannot write: %m");
}

/* write_cell() writes an element, and then the character `end`. */
static void write_cell(FILE *stream, const struct array *array, uint64_t index, char separator,
                       char end, bool is_terminal) {
    if (array->words) {
        uint32_t code = ((const uint32_t *)array->data)[index];
        words_write(stream, array->words[code], separator, is_terminal);
        putc_unlocked(end, stream);
        return;
    }
    vkm_dtype dtype = array->layout.dtype;
    char text[NUMBER_TEXT_BYTES];
    size_t length =
        number_format((const char *)array->data + index * dtype_size(dtype), dtype, text);
    text[length] = end;
    fwrite_unlocked(text, 1, length + 1, stream);
}

void output_write_text(FILE *stream, const struct array *array, char separator) {
    const struct layout *layout = &array->layout;
    uint64_t width = layout->ndim > 1 ? layout->shape[layout->ndim - 1] : 1;
    bool is_terminal = array->words && isatty(fileno(stream));
    for (uint64_t i = 0; i < layout->elements && !ferror_unlocked(stream); i++) {
        for (const struct array *column = array; column; column = column->next_column) {
            bool ends_line = !column->next_column && (i + 1) % width == 0;
            write_cell(stream, column, i, separator, (char)(ends_line ? '\n' : separator),
                       is_terminal);
        }
    }
}

static bool write_array(FILE *stream, enum format format, const struct array *array,
                        struct error *error) {
    if (format == FORMAT_NPY)
        npy_write_header(stream, &array->layout);
    if (format == FORMAT_NPY || format == FORMAT_RAW)
        fwrite(array->data, 1, array->layout.span, stream);
    else
        output_write_text(stream, array,
                          (char)(format == FORMAT_CSV   ? ','
                                 : format == FORMAT_TSV ? '\t'
                                                        : ' '));
    return (!ferror(stream) && fflush(stream) == 0) || fail_write(error);
}

/* write_to() writes the array to the descriptor, and closes it. */
static bool write_to(int fd, bool sync, enum format format, const struct array *array,
                     struct error *error) {
    FILE *stream = fd < 0 ? NULL : fdopen(fd, "w");
    if (!stream) {
        fail_write(error);
        if (fd >= 0)
            close(fd);
        return false;
    }
    bool good =
        write_array(stream, format, array, error) && (!sync || fsync(fd) == 0 || fail_write(error));
    return fclose(stream) == 0 ? good : good && fail_write(error);
}

/* set_access() gives a new file the mode that open() would, and a replacement the old file's owner
 * and mode. If the group cannot be kept, the new group does not inherit the old one's
 * permissions. */
static void set_access(int fd, const struct stat *old) {
    mode_t mask = umask(0);
    umask(mask);
    mode_t mode = old ? old->st_mode & ACCESSPERMS : DEFFILEMODE & ~mask;
    if (old && fchown(fd, old->st_uid, old->st_gid) != 0 && fchown(fd, -1, old->st_gid) != 0)
        mode &= ~S_IRWXG;
    fchmod(fd, mode); /* Some file systems have no modes. */
}

static bool write_temporary(const struct output_file *file, const struct destination *destination,
                            char temporary[PATH_MAX], struct error *error) {
    const struct stat *old = destination->exists ? &destination->status : NULL;
    char name[PATH_MAX];
    if ((old && access(destination->target, W_OK) != 0) ||
        !path_sibling(destination->target, ".vkmill-XXXXXX", name))
        return fail_write(error);
    remove_temporaries_on_signals();
    int fd = mkostemp(memcpy(temporary, name, PATH_MAX), O_CLOEXEC);
    if (fd < 0) {
        temporary[0] = '\0';
        return FAIL(error, VKM_FAILED, "cannot create a file in its directory: %m");
    }
    set_access(fd, old);
    /* Without the sync, a crash could leave neither the old contents nor the new. */
    return write_to(fd, old != NULL, file->format, file->array, error);
}

static bool write_in_place(const struct output_file *file, const struct destination *destination,
                           struct error *error) {
    if (destination->kind == DESTINATION_STANDARD)
        return write_array(stdout, file->format, file->array, error);
    int append = destination->kind == DESTINATION_HELD_OPEN ? O_APPEND : 0;
    return write_to(open(destination->target, O_WRONLY | O_CLOEXEC | append), false, file->format,
                    file->array, error);
}

/* Every file finishes a stage before any starts the next, so what cannot be undone comes last. */
enum stage { STAGE_FIND, STAGE_TEMPORARY, STAGE_STREAM, STAGE_RENAME, STAGE_COUNT };

static bool run_stage(enum stage stage, const struct output_file *file,
                      struct destination *destination, char temporary[PATH_MAX],
                      struct error *error) {
    if (stage == STAGE_FIND)
        return destination_find(file->path, destination) || fail_write(error);
    if (destination->kind != DESTINATION_FILE)
        return stage != STAGE_STREAM || write_in_place(file, destination, error);
    if (stage != STAGE_RENAME)
        return stage != STAGE_TEMPORARY || write_temporary(file, destination, temporary, error);
    if (rename(temporary, destination->target) != 0)
        return fail_write(error);
    temporary[0] = '\0';
    return true;
}

const char *output_name(const char *path) {
    return path_is_standard(path) ? "standard output" : path;
}

enum format output_format(const char *path) {
    return path && path_extension(path) ? format_of_path(path) : FORMAT_TEXT;
}

bool output_check_type(enum format format, vkm_dtype dtype, const char *remedy,
                       struct error *error) {
    return format != FORMAT_NPY || npy_holds(dtype) ||
           FAIL(error, VKM_UNSUPPORTED, ".npy has no type for %s; %swrite raw data or text",
                dtype_name(dtype), remedy);
}

bool output_write(const struct output_file *files, size_t count, size_t *culprit,
                  struct error *error) {
    struct destination destinations[OUTPUT_MAX_FILES];
    bool good = true;
    for (enum stage stage = STAGE_FIND; good && stage < STAGE_COUNT; stage++) {
        for (size_t i = 0; good && i < count; i++) {
            good = run_stage(stage, &files[i], &destinations[i], temporaries[i], error);
            *culprit = i;
        }
    }
    remove_temporaries();
    return good;
}
