foreach(name cli_number cli_text cli_npy)
  vkmill_unit_test(${name} vkmill-files)
endforeach()
