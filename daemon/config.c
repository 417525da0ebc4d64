#include "daemon/config.h"

#include <ctype.h>
#include <errno.h>
#include <ini.h>
#include <stdio.h>
#include <string.h>

/* No real file comes near this size. The limit ends the reading of an endless one. */
#define MAX_BYTES (1 << 20)

struct reader {
    struct options *options;
    FILE *file;
    int line, failed_line, bytes;
    uint64_t seen;
    struct error *error;
};

static char *refuse_line(struct reader *reader, const char *cause) {
    error_set(reader->error, VKM_BAD_ARGUMENT, "%s", cause);
    reader->failed_line = reader->line;
    return NULL;
}

/* Gives inih one line, with no indent or comment. inih itself would take an indented line for more
 * of the one above and a long line for two, and knows no # comment after a value. */
static char *read_line(char *line, int size, void *context) {
    struct reader *reader = context;
    int length = 0, c = EOF;
    bool in_comment = false;
    reader->line++;
    while (!reader->failed_line && (c = getc(reader->file)) != EOF) {
        if (++reader->bytes > MAX_BYTES)
            return refuse_line(reader, "the file is larger than 1 MiB");
        if (c == '\r' && (c = getc(reader->file)) != '\n') {
            ungetc(c, reader->file);
            c = '\n';
        }
        if (c == '\n')
            break;
        if (c == '\0')
            return refuse_line(reader, "the file is not UTF-8 text");
        in_comment |=
            (c == '#' || c == ';') && (!length || isspace((unsigned char)line[length - 1]));
        if (in_comment || (!length && isspace(c)))
            continue;
        if (length == size - 1)
            return refuse_line(reader, "the line is too long");
        if (length && line[0] == '[' && memchr(line, ']', (size_t)length) && !isspace(c))
            return refuse_line(reader, "a setting needs a line of its own");
        line[length++] = (char)c;
        if (reader->bytes == 3 && length == 3 && memcmp(line, "\xef\xbb\xbf", 3) == 0)
            length = 0; /* A byte order mark must not hide that a comment follows. */
    }
    line[length] = '\0';
    return length || c != EOF ? line : NULL;
}

static void normalise_name(char *name) {
    for (; *name; name++)
        *name = (char)(*name == '_' ? '-' : tolower((unsigned char)*name));
}

static const char *unquote(char *value) {
    size_t length = strlen(value);
    if (length < 2 || !strchr("\"'", value[0]) || value[length - 1] != value[0])
        return value;
    value[length - 1] = '\0';
    return value + 1;
}

static int take_setting(void *context, const char *section, const char *name, const char *value) {
    struct reader *reader = context;
    char own_name[INI_MAX_LINE], own_value[INI_MAX_LINE];
    snprintf(own_name, sizeof own_name, "%s", name + strspn(name, "-"));
    snprintf(own_value, sizeof own_value, "%s", value ? value : "");
    normalise_name(own_name);
    bool taken = (!*section || strcasecmp(section, "vkmilld") == 0 ||
                  BAD(reader->error, "the only section is [vkmilld], not [%s]", section)) &&
                 options_configure(reader->options, &reader->seen, own_name, unquote(own_value),
                                   reader->error);
    if (!taken)
        reader->failed_line = reader->line;
    return taken;
}

static bool read_settings(struct reader *reader, const char *path) {
    int first_bad = ini_parse_stream(read_line, reader, take_setting, reader);
    if (ferror(reader->file))
        return BAD(reader->error, "cannot read %s: %m", path);
    if (first_bad && first_bad != reader->failed_line)
        return BAD(reader->error, "%s, line %d: a setting is written NAME = VALUE", path,
                   first_bad);
    if (!reader->failed_line)
        return true;
    const struct error cause = *reader->error;
    return BAD(reader->error, "%s, line %d: %s", path, reader->failed_line, cause.message);
}

bool config_load(struct options *options, struct error *error) {
    char default_path[PATH_MAX];
    const char *path = options->config ? options->config : default_path;
    if (!options->config &&
        !options_xdg_path(default_path, "XDG_CONFIG_HOME", ".config", "vkmill/vkmilld.conf"))
        return true;
    struct reader reader = {.options = options, .file = fopen(path, "re"), .error = error};
    if (!reader.file)
        return (!options->config && (errno == ENOENT || errno == ENOTDIR)) ||
               BAD(error, "cannot read %s: %m", path);
    bool loaded = read_settings(&reader, path);
    fclose(reader.file);
    return loaded;
}
