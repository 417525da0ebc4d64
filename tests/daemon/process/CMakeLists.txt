# test_heap examines glibc's allocator, which a sanitizer would replace.
vkmill_unit_test(heap vkmill-proto)
target_sources(test_heap PRIVATE ${PROJECT_SOURCE_DIR}/daemon/heap.c)
target_compile_options(test_heap PRIVATE -fno-sanitize=all)
target_link_options(test_heap PRIVATE -fno-sanitize=all)
