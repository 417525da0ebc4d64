vkmill_unit_test(pool vkmill-daemon)
