#include "daemon/options.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/directory.h"

/* About thirty years; it keeps the milliseconds well within 64 bits. */
#define MAX_IDLE_SECONDS 1e9

const char options_help[] =
    "Usage: vkmilld [OPTIONS]\n"
    "Holds one Vulkan device, and runs scans, sorts, reductions and softmaxes for any process.\n"
    "\n"
    "  --dir DIR             listen in DIR (default: $XDG_RUNTIME_DIR/vkmill,\n"
    "                        or /tmp/vkmill-UID)\n"
    "  --device INDEX|NAME   use this device, or one with NAME in its name (default: the best)\n"
    "  --list-devices        show the devices, and exit\n"
    "  --cache-dir DIR       keep compiled kernels here (default: $XDG_CACHE_HOME/vkmill,\n"
    "                        or ~/.cache/vkmill)\n"
    "  --max-memory BYTES    use no more device memory than this; K, M and G count in 1024s\n"
    "  --max-shared BYTES    accept no more shared buffers than this (default: half the RAM)\n"
    "  --no-import           copy shared buffers, as where the driver cannot use them in place\n"
    "  --idle-exit SECONDS   exit after this long with no connection or named buffer\n"
    "  --ready-fd N          once listening, write a newline to descriptor N and close it\n"
    "  --validate            run Vulkan's validation layer; any complaint fails the exit status\n"
    "  --tune NAME=VALUE,... change the kernels' tuning, as in look_back=0 or class=other\n"
    "  --help                show this, and exit\n"
    "  --version             show the release, and exit\n"
    "\n"
    "SIGTERM, SIGINT and `vkmill stop` finish accepted work, then exit.\n"
    "Exit status: 0 stopped as asked, 1 failure, 2 usage.\n";

/* Leaves `*rest` after the digits. */
static bool parse_digits(const char *text, uint64_t *value, char **rest) {
    errno = 0;
    *value = strtoull(text, rest, 10);
    return isdigit((unsigned char)*text) && errno == 0;
}

static bool parse_bytes(const char *text, uint64_t *bytes) {
    static const char units[] = "KMG";
    char *rest;
    if (!parse_digits(text, bytes, &rest) || *bytes == 0)
        return false;
    if (!*rest)
        return true;
    const char *unit = strchr(units, toupper((unsigned char)*rest));
    return unit && !rest[1] &&
           !__builtin_mul_overflow(*bytes, UINT64_C(1) << 10 * (unit - units + 1), bytes);
}

static bool parse_seconds(const char *text, uint64_t *ms) {
    char *rest;
    double seconds = strtod(text, &rest);
    if (*rest || !(seconds > 0 && seconds <= MAX_IDLE_SECONDS))
        return false;
    *ms = (uint64_t)ceil(seconds * 1000);
    return true;
}

static bool parse_descriptor(const char *text, int *fd) {
    char *rest;
    uint64_t number;
    if (!parse_digits(text, &number, &rest) || *rest || number > INT_MAX)
        return false;
    *fd = (int)number;
    return fcntl(*fd, F_GETFD) != -1;
}

/* Above every character, so that no short option is mistaken for one. */
enum {
    DIRECTORY = 256,
    DEVICE,
    LIST,
    CACHE,
    MEMORY,
    SHARED,
    NO_IMPORT,
    IDLE,
    READY,
    VALIDATE,
    TUNE,
    HELP,
    VERSION
};

/* Returns what the value should have been, or NULL if it is good. */
static const char *apply(struct options *options, int option, const char *value) {
    switch (option) {
    case DIRECTORY:
        options->dir = value;
        return *value ? NULL : "a directory";
    case DEVICE:
        options->device = value;
        return *value ? NULL : "an index or a name";
    case CACHE:
        options->cache_dir = value;
        return *value ? NULL : "a directory";
    case MEMORY:
    case SHARED:
        return parse_bytes(value, option == MEMORY ? &options->max_memory : &options->max_shared)
                   ? NULL
                   : "a size above 0, such as 512M";
    case NO_IMPORT:
        options->no_import = true;
        return NULL;
    case IDLE:
        return parse_seconds(value, &options->idle_ms) ? NULL : "a number of seconds above 0";
    case READY:
        return parse_descriptor(value, &options->ready_fd) ? NULL : "an open descriptor";
    case TUNE:
        options->tune = value;
        return NULL;
    case VALIDATE:
        options->validate = true;
        return NULL;
    case LIST:
        options->action = ACTION_LIST_DEVICES;
        return NULL;
    default:
        options->action = option == HELP ? ACTION_HELP : ACTION_VERSION;
        return NULL;
    }
}

/* The XDG specification has a relative path ignored. */
static bool under_variable(char path[PATH_MAX], const char *variable, const char *name) {
    const char *base = getenv(variable);
    struct error ignored;
    return base && base[0] == '/' && directory_join(path, base, name, &ignored);
}

bool options_parse(struct options *options, int argc, char **argv, struct error *error) {
    static const struct option known[] = {
        {"dir", required_argument, NULL, DIRECTORY},
        {"device", required_argument, NULL, DEVICE},
        {"list-devices", no_argument, NULL, LIST},
        {"cache-dir", required_argument, NULL, CACHE},
        {"max-memory", required_argument, NULL, MEMORY},
        {"max-shared", required_argument, NULL, SHARED},
        {"no-import", no_argument, NULL, NO_IMPORT},
        {"idle-exit", required_argument, NULL, IDLE},
        {"ready-fd", required_argument, NULL, READY},
        {"validate", no_argument, NULL, VALIDATE},
        {"tune", required_argument, NULL, TUNE},
        {"help", no_argument, NULL, HELP},
        {"version", no_argument, NULL, VERSION},
        {0},
    };
    *options = (struct options){.max_memory = UINT64_MAX, .ready_fd = -1};
    if (under_variable(options->default_cache_dir, "XDG_CACHE_HOME", "vkmill") ||
        under_variable(options->default_cache_dir, "HOME", ".cache/vkmill"))
        options->cache_dir = options->default_cache_dir;

    for (;;) {
        const char *word = argv[optind];
        int index = 0, option = getopt_long(argc, argv, "+:", known, &index);
        if (option == -1)
            return optind >= argc ||
                   FAIL(error, VKM_BAD_ARGUMENT, "unexpected argument \"%s\"", argv[optind]);
        if (option == ':')
            return FAIL(error, VKM_BAD_ARGUMENT, "%s needs a value", word);
        if (option == '?')
            return FAIL(error, VKM_BAD_ARGUMENT, "unknown option %s", word);
        const char *wanted = apply(options, option, optarg);
        if (wanted)
            return FAIL(error, VKM_BAD_ARGUMENT, "--%s needs %s, not \"%s\"", known[index].name,
                        wanted, optarg);
    }
}
