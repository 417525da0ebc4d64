vkmill_unit_test(checks vkmill-ops)
vkmill_unit_test(half vkmill-ops)
vkmill_unit_test(plans vkmill-ops)
vkmill_unit_test(sort_plans vkmill-ops)
