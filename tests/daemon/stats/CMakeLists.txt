vkmill_unit_test(counters vkmill-daemon)
