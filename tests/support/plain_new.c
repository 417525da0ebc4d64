/* A library that sends C++'s `new` and `delete` to glibc and not to ASan. The tests preload it into
 * the sanitised daemon. vkmill has no C++, but lavapipe's compiler allocates so often that ASan
 * would slow it greatly. */
#include <malloc.h>
#include <stddef.h>
#include <unistd.h>

/* NOLINTBEGIN(bugprone-reserved-identifier): the names are glibc's and the sanitizer's */
void *__libc_malloc(size_t size);
void *__libc_valloc(size_t size);
void __libc_free(void *memory);
int __libc_mallopt(int parameter, int value);
/* This is NULL in a program with no sanitizer, such as a shell that starts the daemon. */
__attribute__((weak)) void __lsan_register_root_region(const void *start, size_t size);
__attribute__((visibility("default"))) const char *__asan_default_options(void);

/* ASan otherwise refuses to run after another library. */
const char *__asan_default_options(void) {
    return "verify_asan_link_order=0";
}

/* Memory that only a C++ object points to is no leak. So those objects are kept in glibc's main
 * heap, which LeakSanitizer is told to scan. */
__attribute__((constructor)) static void register_heap(void) {
    if (!__lsan_register_root_region)
        return;
    __libc_mallopt(M_ARENA_MAX, 1);
    __libc_mallopt(M_MMAP_MAX, 0);
    __lsan_register_root_region(sbrk(0), (size_t)1 << 36);
}

/* The forms with a size or `nothrow` only add arguments, which these ignore. */
#define OPERATOR(name, target)                                                                     \
    __attribute__((visibility("default"), alias(#target))) __typeof__(target) name

static void *plain_new(size_t size) {
    return __libc_malloc(size);
}

/* ASan takes over even __libc_memalign(), so what malloc() cannot align gets a page of its own. */
static void *aligned_new(size_t size, size_t alignment) {
    return alignment <= _Alignof(max_align_t) ? __libc_malloc(size) : __libc_valloc(size);
}

static void plain_delete(void *memory) {
    __libc_free(memory);
}

OPERATOR(_Znwm, plain_new);
OPERATOR(_ZnwmRKSt9nothrow_t, plain_new);
OPERATOR(_ZnwmSt11align_val_t, aligned_new);
OPERATOR(_ZnwmSt11align_val_tRKSt9nothrow_t, aligned_new);
OPERATOR(_ZdlPv, plain_delete);
OPERATOR(_ZdlPvm, plain_delete);
OPERATOR(_ZdlPvRKSt9nothrow_t, plain_delete);
OPERATOR(_ZdlPvSt11align_val_t, plain_delete);
OPERATOR(_ZdlPvmSt11align_val_t, plain_delete);
OPERATOR(_ZdlPvSt11align_val_tRKSt9nothrow_t, plain_delete);
/* NOLINTEND(bugprone-reserved-identifier) */
