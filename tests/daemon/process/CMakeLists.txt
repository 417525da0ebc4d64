vkmill_unit_test(host_memory vkmill-daemon)
vkmill_unit_test(heap vkmill-daemon)
target_link_options(test_heap PRIVATE LINKER:--wrap=mallopt)
