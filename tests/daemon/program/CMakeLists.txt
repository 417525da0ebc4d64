vkmill_unit_test(placement vkmill-daemon)
