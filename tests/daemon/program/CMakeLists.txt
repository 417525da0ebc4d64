vkmill_unit_test(placement vkmill-daemon)
vkmill_unit_test(fusion vkmill-daemon)
