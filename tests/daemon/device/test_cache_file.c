/* The pipeline cache on disk: what it loads, what it ignores, and how it is trimmed. */
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/device/cache_file.h"
#include "shaders/modules.h"
#include "tests/support/unit.h"

static const struct gpu_identity identity = {0x10de, 0x2330, 7, {1, 2, 3}};
static const struct kernel kernel = {.shader = &clear_modules[ACC_U32]};
static char data[] = "what the driver exported";
static char home[32], dir[64], path[128];

static glob_t files(void) {
    char pattern[80];
    snprintf(pattern, sizeof pattern, "%s/*", dir);
    glob_t found;
    assert_int_equal(glob(pattern, 0, NULL, &found), 0);
    return found;
}

static void store_text(struct cache_dir *cache, const struct kernel *which, char *text) {
    cache_file_store(cache, which, (struct gpu_binary){text, strlen(text) + 1});
}

static int store(void **state) {
    (void)state;
    snprintf(home, sizeof home, "/tmp/vkmill-test-XXXXXX");
    assert_non_null(mkdtemp(home));
    snprintf(dir, sizeof dir, "%s/cache", home);
    store_text(&(struct cache_dir){.path = dir, .identity = identity}, &kernel, data);
    glob_t found = files();
    snprintf(path, sizeof path, "%s", found.gl_pathv[0]);
    globfree(&found);
    return 0;
}

/* It fails if a temporary file is left behind. */
static int clean(void **state) {
    (void)state;
    return remove(path) || rmdir(dir) || rmdir(home);
}

static void assert_loads(const char *expected) {
    struct cache_dir cache = {.path = dir, .identity = identity};
    struct gpu_binary loaded = cache_file_load(&cache, &kernel);
    assert_false(cache.load_failed);
    assert_int_equal(loaded.size, strlen(expected) + 1);
    assert_string_equal(loaded.bytes, expected);
    free(loaded.bytes);
}

static void assert_ignored(const struct gpu_identity *reader, const struct kernel *wanted,
                           bool is_a_failure) {
    struct cache_dir cache = {.path = dir, .identity = *reader};
    struct gpu_binary loaded = cache_file_load(&cache, wanted);
    assert_null(loaded.bytes);
    assert_int_equal(loaded.size, 0);
    assert_int_equal(cache.load_failed, is_a_failure);
}

TEST(the_last_store_is_loaded) {
    assert_loads(data);
    store_text(&(struct cache_dir){.path = dir, .identity = identity}, &kernel, (char[]){"new"});
    assert_loads("new");
}

TEST(another_drivers_or_kernels_file_is_ignored) {
    struct gpu_identity others[] = {identity, identity, identity};
    others[0].driver_version++;
    others[1].cache_uuid[15]++;
    others[2].device++;
    assert_ignored(&others[0], &kernel, true);
    assert_ignored(&others[1], &kernel, true);
    /* Each of these has a file of its own, which is missing. */
    assert_ignored(&others[2], &kernel, false);
    assert_ignored(&identity, &(struct kernel){kernel.shader, {64}}, false);
    assert_ignored(&identity, &(struct kernel){.shader = kernel.shader->general}, false);
}

TEST(specialised_kernels_do_not_push_out_the_general_ones) {
    struct cache_dir cache = {.path = dir, .identity = identity};
    const struct kernel general = {.shader = kernel.shader->general};
    struct kernel other = kernel;
    store_text(&cache, &general, data);
    for (other.constants[0] = 1; other.constants[0] <= 2 * CACHE_MAX_FILES; other.constants[0]++)
        store_text(&cache, &other, data);
    struct gpu_binary loaded = cache_file_load(&cache, &general);
    assert_non_null(loaded.bytes);
    free(loaded.bytes);
    store_text(&cache, &kernel, data);
    glob_t found = files();
    for (size_t i = 0; i < found.gl_pathc; i++)
        assert_true(strcmp(found.gl_pathv[i], path) == 0 || remove(found.gl_pathv[i]) == 0);
    globfree(&found);
}

TEST(the_files_that_were_used_longest_ago_are_removed) {
    struct cache_dir cache = {.path = dir, .identity = identity};
    struct kernel other = kernel;
    for (uint32_t i = 1; i <= 2 * CACHE_MAX_FILES; i++) {
        other.constants[0] = i;
        store_text(&cache, &other, data);
        assert_loads(data);
    }
    other.constants[0] = 1;
    assert_ignored(&identity, &other, false);
    glob_t found = files();
    assert_in_range(found.gl_pathc, CACHE_MAX_FILES * 9 / 10, CACHE_MAX_FILES);
    for (size_t i = 0; i < found.gl_pathc; i++)
        assert_true(strcmp(found.gl_pathv[i], path) == 0 || remove(found.gl_pathv[i]) == 0);
    globfree(&found);
}

static void flip(int fd, off_t at) {
    uint8_t byte = 0;
    assert_int_equal(pread(fd, &byte, 1, at), 1);
    byte ^= 0x40;
    assert_int_equal(pwrite(fd, &byte, 1, at), 1);
}

TEST(any_changed_byte_or_length_is_noticed) {
    int fd = open(path, O_RDWR);
    off_t size = lseek(fd, 0, SEEK_END);
    for (off_t at = 0; at < size; at++) {
        flip(fd, at);
        assert_ignored(&identity, &kernel, true);
        flip(fd, at);
    }
    assert_loads(data);
    for (off_t length = size + 1; length >= 0; length -= length > size ? 2 : 1) {
        assert_int_equal(ftruncate(fd, length), 0);
        assert_ignored(&identity, &kernel, true);
    }
    close(fd);
}

TEST(a_store_that_cannot_be_made_is_a_failure) {
    struct cache_dir cache = {.path = path, .identity = identity};
    store_text(&cache, &kernel, data);
    assert_true(cache.store_failed);
    assert_loads(data);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(the_last_store_is_loaded, store, clean),
        cmocka_unit_test_setup_teardown(another_drivers_or_kernels_file_is_ignored, store, clean),
        cmocka_unit_test_setup_teardown(the_files_that_were_used_longest_ago_are_removed, store,
                                        clean),
        cmocka_unit_test_setup_teardown(specialised_kernels_do_not_push_out_the_general_ones, store,
                                        clean),
        cmocka_unit_test_setup_teardown(any_changed_byte_or_length_is_noticed, store, clean),
        cmocka_unit_test_setup_teardown(a_store_that_cannot_be_made_is_a_failure, store, clean),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
