#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "daemon/core/cache_file.h"
#include "tests/unit/daemon/unit.h"

static const struct gpu_identity identity = {0x10de, 0x2330, 7, {1, 2, 3}};
static const char data[] = "what the driver exported";
static char home[32], dir[64], path[128];

static int store(void **state) {
    (void)state;
    snprintf(home, sizeof home, "/tmp/vkmill-test-XXXXXX");
    assert_non_null(mkdtemp(home));
    snprintf(dir, sizeof dir, "%s/cache", home);
    snprintf(path, sizeof path, "%s/pipelines-10de-2330.bin", dir);
    struct error error;
    return !cache_file_store(dir, &identity, data, sizeof data, &error);
}

/* It fails if a temporary file is left behind. */
static int clean(void **state) {
    (void)state;
    return remove(path) || rmdir(dir) || rmdir(home);
}

static void assert_loads(const char *expected) {
    struct error error;
    size_t size = 0;
    char *loaded = cache_file_load(dir, &identity, &size, &error);
    assert_int_equal(error.status, VKM_OK);
    assert_int_equal(size, strlen(expected) + 1);
    assert_string_equal(loaded, expected);
    free(loaded);
}

static void assert_ignored(const struct gpu_identity *reader, vkm_status status) {
    struct error error;
    size_t size = 1;
    assert_null(cache_file_load(dir, reader, &size, &error));
    assert_int_equal(size, 0);
    assert_int_equal(error.status, status);
}

TEST(the_last_store_is_loaded) {
    struct error error;
    assert_loads(data);
    assert_true(cache_file_store(dir, &identity, "new", 4, &error));
    assert_loads("new");
}

TEST(another_drivers_file_is_ignored) {
    struct gpu_identity others[] = {identity, identity, identity};
    others[0].driver_version++;
    others[1].cache_uuid[15]++;
    others[2].device++;
    assert_ignored(&others[0], VKM_FAILED);
    assert_ignored(&others[1], VKM_FAILED);
    assert_ignored(&others[2], VKM_OK); /* it has a file of its own, which is missing */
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
        assert_ignored(&identity, VKM_FAILED);
        flip(fd, at);
    }
    assert_loads(data);
    for (off_t length = size + 1; length >= 0; length -= length > size ? 2 : 1) {
        assert_int_equal(ftruncate(fd, length), 0);
        assert_ignored(&identity, VKM_FAILED);
    }
    close(fd);
}

TEST(a_store_that_cannot_be_made_says_where) {
    struct error error;
    assert_false(cache_file_store(path, &identity, data, sizeof data, &error));
    assert_mentions(error.message, path);
    assert_loads(data);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(the_last_store_is_loaded, store, clean),
        cmocka_unit_test_setup_teardown(another_drivers_file_is_ignored, store, clean),
        cmocka_unit_test_setup_teardown(any_changed_byte_or_length_is_noticed, store, clean),
        cmocka_unit_test_setup_teardown(a_store_that_cannot_be_made_says_where, store, clean),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
