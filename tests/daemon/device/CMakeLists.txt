vkmill_unit_test(batcher vkmill-daemon)
vkmill_unit_test(cache_file vkmill-daemon)
vkmill_unit_test(slice_sizes vkmill-daemon)
