#include "daemon/config.h"

#include <ctype.h>
#include <errno.h>
#include <ini.h>
#include <stdio.h>
#include <string.h>

#define BAD(error, ...) FAIL(error, VKM_BAD_ARGUMENT, __VA_ARGS__)
/* Far above any real file. It ends the reading of one that has no end. */
#define MAX_BYTES (1 << 20)

struct reading {
    struct options *options;
    FILE *file;
    int line, failed_line, bytes;
    uint64_t seen;
    struct error *error;
};

static char *refuse_line(struct reading *reading, const char *cause) {
    error_set(reading->error, VKM_BAD_ARGUMENT, "%s", cause);
    reading->failed_line = reading->line;
    return NULL;
}

/* inih would take an indented line for more of the one above, and a long one for two. It also
 * knows a comment after a value only by its semicolon. */
static char *read_line(char *line, int size, void *context) {
    struct reading *reading = context;
    int length = 0, c = EOF;
    bool in_comment = false;
    reading->line++;
    while (!reading->failed_line && (c = getc(reading->file)) != EOF) {
        if (++reading->bytes > MAX_BYTES)
            return refuse_line(reading, "the file is larger than 1 MiB");
        if (c == '\r' && (c = getc(reading->file)) != '\n') {
            ungetc(c, reading->file);
            c = '\n';
        }
        if (c == '\n')
            break;
        if (c == '\0')
            return refuse_line(reading, "the file is not UTF-8 text");
        in_comment |=
            (c == '#' || c == ';') && (!length || isspace((unsigned char)line[length - 1]));
        if (in_comment || (!length && isspace(c)))
            continue;
        if (length == size - 1)
            return refuse_line(reading, "the line is too long");
        if (length && line[0] == '[' && memchr(line, ']', (size_t)length) && !isspace(c))
            return refuse_line(reading, "a setting needs a line of its own");
        line[length++] = (char)c;
        if (reading->bytes == 3 && length == 3 && memcmp(line, "\xef\xbb\xbf", 3) == 0)
            length = 0; /* A byte order mark must not hide that a comment follows. */
    }
    line[length] = '\0';
    return length || c != EOF ? line : NULL;
}

static void spell_name(char *name) {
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
    struct reading *reading = context;
    char own_name[INI_MAX_LINE], own_value[INI_MAX_LINE];
    snprintf(own_name, sizeof own_name, "%s", name + strspn(name, "-"));
    snprintf(own_value, sizeof own_value, "%s", value ? value : "");
    spell_name(own_name);
    bool taken = (!*section || strcasecmp(section, "vkmilld") == 0 ||
                  BAD(reading->error, "the only section is [vkmilld], not [%s]", section)) &&
                 options_configure(reading->options, &reading->seen, own_name, unquote(own_value),
                                   reading->error);
    if (!taken)
        reading->failed_line = reading->line;
    return taken;
}

static bool read_settings(struct reading *reading, const char *path) {
    int first_bad = ini_parse_stream(read_line, reading, take_setting, reading);
    if (ferror(reading->file))
        return BAD(reading->error, "cannot read %s: %m", path);
    if (first_bad && first_bad != reading->failed_line)
        return BAD(reading->error, "%s, line %d: a setting is written NAME = VALUE", path,
                   first_bad);
    if (!reading->failed_line)
        return true;
    const struct error cause = *reading->error;
    return BAD(reading->error, "%s, line %d: %s", path, reading->failed_line, cause.message);
}

bool config_load(struct options *options, struct error *error) {
    char usual[PATH_MAX];
    const char *path = options->config ? options->config : usual;
    if (!options->config &&
        !options_xdg_path(usual, "XDG_CONFIG_HOME", ".config", "vkmill/vkmilld.conf"))
        return true;
    struct reading reading = {.options = options, .file = fopen(path, "re"), .error = error};
    if (!reading.file)
        return (!options->config && (errno == ENOENT || errno == ENOTDIR)) ||
               BAD(error, "cannot read %s: %m", path);
    bool loaded = read_settings(&reading, path);
    fclose(reading.file);
    return loaded;
}
