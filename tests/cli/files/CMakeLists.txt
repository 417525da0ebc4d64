foreach(name number text npy)
  vkmill_unit_test(${name} vkmill-files)
endforeach()
