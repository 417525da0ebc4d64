foreach(name command dispatch_list family prune)
  vkmill_unit_test(${name} vkmill-daemon)
endforeach()
