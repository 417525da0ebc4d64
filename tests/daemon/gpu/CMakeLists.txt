foreach(name agenda family prune)
  vkmill_unit_test(${name} vkmill-core)
endforeach()
