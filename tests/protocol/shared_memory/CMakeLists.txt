vkmill_unit_test(ring vkmill-proto Threads::Threads)
